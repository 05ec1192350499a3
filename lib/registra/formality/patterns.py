"""The phonetic and syntactic phenomena of Table 1 that take more than a line to find."""

import re

import numpy as np

from registra.formality.morphology import Can
from registra.formality.morphology.context import (
    DETERMINERS,
    NE,
    PREPOSITIONS,
    QUE,
    adverbs,
    clitics,
    finite_verbs,
    known,
    names,
)
from registra.formality.morphology.verbs import elided_tu, tense, verbs
from registra.formality.tokens import ELIDED
from registra.formality.tokens.batch import Index, Tokens, after, before, shared

_STANDARD_APOSTROPHE = re.compile(r"aujourd'|quelqu'|presqu'|entr'|grand'|prud'|c'est|-|.*-[dl]'|.*'s$")
_VOWELS = "aeiouyéèêàâîôû"
_SUBJECTS = "je j' tu t' il elle on nous vous ils elles"


def sequence(t: Tokens, *steps: str | np.ndarray) -> np.ndarray:
    """Marks the first of consecutive tokens; each step is a mask, or words between spaces."""
    first, *rest = (t.among(step) if isinstance(step, str) else step for step in steps)
    return first & before(sequence(t, *rest)) if rest else first


@shared
def weights(t: Tokens, name: str) -> np.ndarray:
    return t.weight(name) * ~names(t)


def listed(t: Tokens, name: str) -> np.ndarray:
    return (weights(t, name) > 0) | (t.phrase_lengths(name) > 0)


def unknown_words(t: Tokens) -> np.ndarray:
    return t.spelled(r"[^\W\d_][^\d_/@.]+") & ~known(t) & ~names(t)


def ending(t: Tokens, pattern: str) -> np.ndarray:
    return t.spelled(pattern) & ~names(t) & ~verbs(t)


def animal_names(t: Tokens) -> np.ndarray:
    return (weights(t, "animal") > 0) & ~verbs(t)


def repeated_syllables(t: Tokens) -> np.ndarray:
    return ending(t, r"(?!meme)([^\W\daeiouy]{1,3}[aeiouyéè]{1,2}[^\W\d]?)(-?\1)+s?")


def _drops_r(word: str, index: Index) -> bool:
    stem = word.partition("'")[0]
    # A known stem is more likely a quoted word: 'chant' is not `chantre`.
    if len(stem) < 3 or _STANDARD_APOSTROPHE.match(word) or (index.flags[stem] and stem != "not"):
        return False
    return any(index.flags[f"{spelled}re"] for spelled in (stem, stem.replace("eb", "èb")))


def _drops_vowel(word: str, index: Index) -> bool:
    stem, _, rest = word.partition("'")
    if not stem.isalpha() or stem[-1] in _VOWELS or _STANDARD_APOSTROPHE.match(word):
        return False
    if rest:
        return len(stem) <= 2 or index.flags[f"{stem}e{rest}"] > 0
    return word not in ELIDED.split() and not index.flags[stem] and index.flags[f"{stem}e"] > 0


def _has_liaison(word: str, index: Index) -> bool:
    found = re.fullmatch(rf"(?:\w\w+-)?z['-]?([{_VOWELS}h]\w+)", word)
    return bool(found and not index.flags[word] and index.flags[found[1]])


def r_elision(t: Tokens) -> np.ndarray:
    return t.where("'", _drops_r)


def vowel_elision(t: Tokens) -> np.ndarray:
    """`p'tit`, `t'as`, and an elided pronoun or article before a consonant: `j'suis`, `m'dame`."""
    before_consonant = sequence(t, ELIDED, t.spelled(r"[bcçdfgjklmnpqrstvz][^\W\d]*[aeiouyéèà][^\W\d]*") & known(t))
    return (t.where("'", _drops_vowel) & ~r_elision(t)) | before_consonant | elided_tu(t)


def z_liaison(t: Tokens) -> np.ndarray:
    apart = sequence(t, "z z'", t.spelled(rf"[{_VOWELS}h].+")) & after(t.spelled(r".*[sx]|-?moi|quatre"))
    return (t.where("z", _has_liaison) & ~t.title_case) | apart


def double_possessive(t: Tokens) -> np.ndarray:
    """The pronoun is the possessor: `son manteau à lui`, not `son manteau à moi` or `son aide à lui donner`."""
    possessed = t.is_word() & ~finite_verbs(t) & ~t.among(f"{PREPOSITIONS} {DETERMINERS} et ou")
    owners = {
        "mon ma mes": "moi",
        "ton ta tes": "toi",
        "son sa ses": "lui elle",
        "notre nos": "nous",
        "votre vos": "vous",
        "leur leurs": "eux elles",
    }
    stressed = ~before(tense(t, Can.INFINITIVE), clitics(t))
    found = [
        t.among(possessive) & before(sequence(t, "à", t.among(pronoun) & stressed), possessed, reach=2)
        for possessive, pronoun in owners.items()
    ]
    return np.logical_or.reduce(found) & before(possessed)


def cleft(t: Tokens) -> np.ndarray:
    focus = t.is_word() & ~finite_verbs(t) & ~t.among(f"ce {QUE}")
    closed = before(t.among("qui") & ~after(t.among(PREPOSITIONS)), focus, reach=6) & before(focus)
    return t.among("c' ce") & before(t.can(Can.BE) & finite_verbs(t) & closed, t.among(NE))


def est_ce_que(t: Tokens) -> np.ndarray:
    unhyphenated = sequence(t, "est", "ce", f"{QUE} qui") & ~after(
        t.is_word() & ~t.among(f"{QUE} et mais où pourquoi comment quand")
    )
    return sequence(t, "est", "-ce", f"{QUE} qui") | unhyphenated


def negation_without_ne(t: Tokens) -> np.ndarray:
    bare = finite_verbs(t) & ~after(t.among(NE), clitics(t), reach=3)
    negation = t.among("pas jamais rien guère aucun aucune") & ~before(t.among("mal"))
    inserted = adverbs(t) & ~t.among("pas jamais rien plus non si") | t.among("-moi -toi -le -la -les -y -en")
    return negation & after(bare, inserted, reach=2)


def irregularities(t: Tokens) -> np.ndarray:
    """Departures from the written norm that no other feature counts."""
    return np.logical_or.reduce([*_missing_subjects(t), *_spoken_constructions(t), *_confused_endings(t)])


def _missing_subjects(t: Tokens) -> list[np.ndarray]:
    """`y a du monde`, `faut voir`."""
    inverted = before(t.among("-il -t-il"))
    clause_start = after(~t.is_word() | t.among(f"mais et donc alors puis si quand {QUE} euh ben bah bon"))
    impersonal = t.among("faut fallait faudrait faudra") & ~inverted
    return [
        sequence(t, "y y'", t.among("a avait aura") & ~inverted) & clause_start,
        t.among("y'a ya y'avait y'en"),
        impersonal & ~after(t.among(f"{_SUBJECTS} ça qui"), clitics(t)),
    ]


def _spoken_constructions(t: Tokens) -> list[np.ndarray]:
    asks_whether = after(t.spelled(r"demand.*|sa(is|it|voir|vait|vais)|ignor.*"), adverbs(t))
    subject_of_conditional = t.among(_SUBJECTS) & before(tense(t, Can.CONDITIONAL), clitics(t))
    goes = t.spelled(r"all(er|ée?s?|ait|ais)|vais|vas?|vont")
    return [
        sequence(t, "si s'", subject_of_conditional) & ~asks_whether,
        sequence(t, "malgré", QUE),
        t.among("moi") & before(t.among("je j'"), t.among(","), reach=1) & ~after(t.among(PREPOSITIONS)),
        sequence(t, "toi", "tu"),
        sequence(t, "nous", "on"),
        sequence(t, "comment pourquoi combien", QUE, _SUBJECTS),
        sequence(t, finite_verbs(t), "quoi où comment combien qui quand", "?"),
        sequence(t, goes, "au", "coiffeur docteur dentiste médecin"),
        sequence(t, "plus", "pire meilleur meilleure mieux"),
        sequence(t, "c'", "est était", "des les eux"),
    ]


def _confused_endings(t: Tokens) -> list[np.ndarray]:
    """`j'ai manger`, `je vais mangé`, `sa va`: the spellings sound alike."""
    infinitive = t.spelled(r".+er") & t.can(Can.INFINITIVE) & ~t.can(Can.NOUN | Can.ADJECTIVE)
    participle = t.spelled(r".+é") & t.can(Can.PAST_PARTICIPLE)
    return [
        sequence(t, "ai as avons avez ont avais avait", infinitive),
        sequence(t, "vais vas va veux peux peut faut dois doit", participle),
        sequence(t, "sa", "va fait sert"),
    ]
