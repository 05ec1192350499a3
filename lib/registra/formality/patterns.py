"""The phonetic and syntactic phenomena of Table 1 that take more than a line to find."""

import re

import numpy as np

from registra.formality.morphology import Can
from registra.formality.morphology_context import (
    ARTICLES,
    NE,
    PREPOSITIONS,
    QUE,
    adverbs,
    clitics,
    finite_verbs,
    known,
    names,
    tense,
    verbs,
)
from registra.formality.tokens import ELIDED
from registra.formality.tokens_batch import Index, Tokens, after, before, shared

_STANDARD_APOSTROPHE = re.compile(r"aujourd'|quelqu'|presqu'|entr'|grand'|prud'|c'est|-|.*-[dl]'|.*'s$")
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


def _drops_r(word: str, index: Index) -> bool:
    stem, apostrophe, _ = word.partition("'")
    if not apostrophe or len(stem) < 2 or _STANDARD_APOSTROPHE.match(word):
        return False
    # A known stem is more likely a quoted word: 'chant' is not `chantre`.
    return not index.flags[stem] and any(
        index.flags[f"{spelled}re"] > 0 for spelled in (stem, stem.replace("eb", "èb"))
    )


def _drops_vowel(word: str, index: Index) -> bool:
    if "'" not in word or word in ELIDED.split() or _STANDARD_APOSTROPHE.match(word) or _drops_r(word, index):
        return False
    stem, _, rest = word.partition("'")
    if not rest:
        return not index.flags[stem] and index.flags[f"{stem}e"] > 0
    return stem.isalpha() and stem[-1] not in "aeiouyé" and (len(stem) <= 2 or index.flags[word.replace("'", "e")] > 0)


def r_elision(t: Tokens) -> np.ndarray:
    return t.where(_drops_r)


def vowel_elision(t: Tokens) -> np.ndarray:
    before_consonant = sequence(t, ELIDED, t.spelled(r"[bcçdfgjklmnpqrstvz][^\W\d]+'?") & ~names(t))
    tu = sequence(t, "t'", "as es étais avais") & ~after(t.among(f"je j' tu {NE}"))
    return t.where(_drops_vowel) & ~names(t) | before_consonant | tu


def _has_liaison(word: str, index: Index) -> bool:
    if "z" not in word:
        return False
    glued = re.fullmatch(r"z['-]?([aeiouyéèêâîôh].+)", word)
    if glued and not index.flags[word]:
        return index.flags[glued[1]] > 0 and len(glued[1]) > 2 or word[1] in "'-"
    return re.search(r"-z['-]?[aeiouyéh]", word) is not None and not index.flags[word]


def z_liaison(t: Tokens) -> np.ndarray:
    lone = sequence(t, "z z' -z", t.spelled(r"[aeiouyéèêâîôh].*")) & after(t.spelled(r".*[sx]|moi|-moi|quatre"))
    return t.where(_has_liaison) & ~names(t) | lone & ~t.capitalised


def double_possessive(t: Tokens) -> np.ndarray:
    """The pronoun must be the possessor: `son manteau à lui`, but not `son manteau à moi` or `son aide à lui donner`."""
    possessed = t.is_word() & ~finite_verbs(t) & ~t.among(f"{PREPOSITIONS} {ARTICLES} et ou")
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
    opening = t.among("c' ce") & before(t.can(Can.BE) & finite_verbs(t), t.among(NE))
    focus = t.is_word() & ~finite_verbs(t) & ~t.among(f"ce {QUE}")
    closed = before(t.among("qui") & ~after(t.among(PREPOSITIONS)), focus, reach=6) & before(focus)
    return opening & before(t.can(Can.BE) & closed, t.among(NE))


def est_ce_que(t: Tokens) -> np.ndarray:
    return sequence(t, "est", "-ce ce", f"{QUE} qui") & (before(t.among("-ce")) | ~after(t.among("c' n' qui il elle")))


def negation_without_ne(t: Tokens) -> np.ndarray:
    bare = finite_verbs(t) & ~after(t.among(NE), clitics(t), reach=3)
    negation = t.among("pas jamais rien guère aucun aucune") & ~before(t.among("mal"))
    inserted = adverbs(t) & ~t.among("pas jamais rien plus non si") | t.among("-moi -toi -le -la -les -y -en")
    return negation & after(bare, inserted, reach=2)


def irregularities(t: Tokens) -> np.ndarray:
    """Departures from the written norm that no other feature counts."""
    finite = finite_verbs(t)
    no_subject = ~after(t.among(f"{_SUBJECTS} ça qui"), clitics(t)) & ~before(t.among("-il -t-il"))
    conditional = t.among(_SUBJECTS) & before(tense(t, Can.CONDITIONAL), clitics(t))
    asks_whether = after(t.spelled(r"demand.*|sa(is|it|voir|vait|vais)|ignor.*"), adverbs(t))
    found = [
        sequence(t, "y y'", "a avait aura")
        & no_subject
        & ~before(before(t.among("-il -t-il")))
        & ~after(t.is_word() & ~t.can(Can.FUNCTION_WORD | Can.ADVERB))
        & ~after(t.among(NE)),
        t.among("y'a ya y'avait y'en"),
        t.among("faut fallait faudrait faudra") & no_subject,
        sequence(t, "si s'", conditional) & ~asks_whether,
        sequence(t, "malgré", QUE),
        sequence(t, "moi", "je j'")
        | sequence(t, "moi", ",", "je j'")
        | sequence(t, "toi", "tu")
        | sequence(t, "nous", "on"),
        sequence(t, "comment pourquoi où combien", QUE, _SUBJECTS),
        sequence(t, finite, "quoi où comment combien qui quand", "?"),
        sequence(t, "au", "coiffeur docteur dentiste médecin")
        & after(t.spelled(r"all(er|ée?s?|ait|ais)|vais|vas?|vont")),
        sequence(t, "plus", "pire meilleur meilleure mieux"),
        sequence(t, "c'", "est était", "des les eux"),
        # `j'ai manger`, `pour mangé`: the two endings sound alike.
        sequence(
            t,
            finite & t.among("ai as avons avez ont avais avait"),
            t.spelled(r".+er") & t.can(Can.INFINITIVE) & ~t.can(Can.NOUN | Can.ADJECTIVE),
        ),
        sequence(t, "vais vas va veux peux peut faut dois doit", t.spelled(r".+é") & t.can(Can.PAST_PARTICIPLE)),
        sequence(t, "sa", "va fait marche"),
    ]
    return np.logical_or.reduce(found)
