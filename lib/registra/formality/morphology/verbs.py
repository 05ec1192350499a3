"""The tense and mood of each verb, and the pronouns that are subjects."""

import numpy as np

from registra.formality.morphology import FINITE, Can
from registra.formality.morphology.context import (
    ARTICLES,
    DETERMINERS,
    INVERTED,
    NE,
    OBJECTS_OF_ORDERS,
    OPENERS,
    PREPOSITIONS,
    QUE,
    SENTENCE_ENDS,
    adverbs,
    after_auxiliary,
    after_clitic,
    after_determiner,
    after_noun,
    clitics,
    finite_verbs,
    possible_verbs,
)
from registra.formality.tokens.batch import BREAK, Tokens, after, before, shared

_NEED_SUBJUNCTIVE = (
    "faut fallait faudra faudrait fallu pour afin avant sans bien pourvu veux veut voulait voulais voudrais "
    "aimerais souhaite attends attend peur"
)
_TAKE_ETRE = (
    r"(allé|(re|de|par|inter)?venu|(re)?parti|arrivé|r?entré|sorti|resté|tombé|né|mort|monté|descendu|retourné|passé"
    r"|décédé)e?s?"
)


def tense(t: Tokens, which: Can) -> np.ndarray:
    return _tenses(t)[which]


@shared
def verbs(t: Tokens) -> np.ndarray:
    return np.logical_or.reduce(list(_tenses(t).values()))


@shared
def _tenses(t: Tokens) -> dict[Can, np.ndarray]:
    """Each verb goes to the first tense, in this order, that its form and its context allow."""
    finite = finite_verbs(t)
    other = possible_verbs(t) & ~finite
    contexts = [
        (Can.IMPERATIVE, finite & _gives_orders(t)),
        (Can.SUBJUNCTIVE, finite & _needs_subjunctive(t)),
        (Can.SIMPLE_PAST, finite & _in_narrative(t)),
        *((which, finite) for which in FINITE),
        (Can.INFINITIVE, other & _fits_infinitive(t)),
        (Can.PAST_PARTICIPLE, other & _fits_past_participle(t)),
        (Can.PRESENT_PARTICIPLE, other & _fits_present_participle(t)),
    ]
    tenses: dict[Can, np.ndarray] = {}
    left = np.ones(len(finite), bool)
    for which, context in contexts:
        chosen = left & context & t.can(which)
        tenses[which] = chosen | tenses[which] if which in tenses else chosen
        left &= ~chosen
    return tenses


def _gives_orders(t: Tokens) -> np.ndarray:
    fronted = (clitics(t) & ~t.among("nous vous")) | (t.among("nous vous") & after(t.among(NE)))
    clause_start = after(t.among(f"{SENTENCE_ENDS} {OPENERS} , ; puis alors mais et"), fronted)
    shares_a_subject = after(t.among("et")) & after(t.among("nous vous"), ~t.among(SENTENCE_ENDS), reach=8)
    plural = clause_start & t.can(Can.FIRST_PLURAL | Can.SECOND_PLURAL) & ~shares_a_subject
    opening = after(t.among(SENTENCE_ENDS), t.among(f"{OPENERS} {NE} puis alors"))
    in_question = before(t.among("?"), ~t.among(SENTENCE_ENDS), reach=30)
    asks = before(t.among(INVERTED)) | (before(t.among("-nous -vous")) & in_question)
    return ((plural | opening) & ~asks) | before(t.among(OBJECTS_OF_ORDERS))


def _needs_subjunctive(t: Tokens) -> np.ndarray:
    conjunction = (t.among(QUE) & after(t.among(_NEED_SUBJUNCTIVE), t.among("pas"))) | t.among("quoique quoiqu'")
    return after(conjunction, t.is_word() & ~finite_verbs(t), reach=5)


def _in_narrative(t: Tokens) -> np.ndarray:
    """`dit` and `finit` are simple pasts if one came shortly before, with no present since."""
    past, present = (finite_verbs(t) & t.can(which) for which in (Can.SIMPLE_PAST, Can.PRESENT))
    return after(past & ~present, ~((present & ~past) | t.among(BREAK)), reach=40)


def _fits_infinitive(t: Tokens) -> np.ndarray:
    governed = after(t.among(PREPOSITIONS) | finite_verbs(t) | t.can(Can.INFINITIVE), clitics(t) & ~t.among("le l'"))
    nominal = (after_determiner(t) & t.can(Can.NOUN)) | t.can(Can.ADJECTIVE)
    return governed | ~nominal


def _fits_past_participle(t: Tokens) -> np.ndarray:
    adjective_or_conjunction = after(t.among("très assez si")) | (
        t.among("vu") & before(t.among(QUE)) & ~after_auxiliary(t)
    )
    only_participle = ~t.can(Can.NOUN | Can.ADJECTIVE) & ~after_determiner(t)
    # `une abbaye fondée en 1120`: it follows its noun, and has a complement.
    apposed = after_noun(t) | after(t.among(f", et ou mais puis {OPENERS} {SENTENCE_ENDS}") | adverbs(t))
    complement = before(t.among(f"{PREPOSITIONS} {ARTICLES} au aux comme jusqu' « \"") | t.title_case)
    noun_with_complement = t.can(Can.NOUN) & before(t.among("de d'"))
    in_apposition = apposed & complement & ~noun_with_complement
    passive = before(t.among("par") | t.can(Can.PAST_PARTICIPLE) & after(t.among("été"))) & ~after_determiner(t)
    return ~adjective_or_conjunction & (after_auxiliary(t) | only_participle | in_apposition | passive)


def _fits_present_participle(t: Tokens) -> np.ndarray:
    gerund = after(t.among("en"), clitics(t)) | after_clitic(t)
    with_object = before(t.among(f"{DETERMINERS} {QUE}")) & ~after_determiner(t)
    apposed = after(t.among(",")) & before(t.is_word() & ~t.among("et ou de d' du"))
    apposed |= after_noun(t) & before(t.among("à au aux dans sur contre en"))
    only_participle = ~t.can(Can.NOUN | Can.ADJECTIVE) | t.can(Can.BE | Can.HAVE)
    return (gerund | with_object | apposed | only_participle) & ~t.can(Can.PREPOSITION)


def compound_past(t: Tokens) -> np.ndarray:
    """The participle of `a mangé`, `s'est levé` and `est parti`, but not of the passive `est mangé`."""
    have, be = (tense(t, Can.PRESENT) & t.can(which) for which in (Can.HAVE, Can.BE))
    reflexive = be & after(t.among("me m' t' se s'"), clitics(t))
    compound = after(have | reflexive, adverbs(t)) | (t.spelled(_TAKE_ETRE) & after(be, adverbs(t)))
    return tense(t, Can.PAST_PARTICIPLE) & compound


def elided_tu(t: Tokens) -> np.ndarray:
    return t.among("t'") & before(t.among("as es étais avais auras aurais")) & ~after(t.among(f"je j' tu {NE}"))


def tu(t: Tokens) -> np.ndarray:
    participle = after(t.among("est était")) & ~before(finite_verbs(t), clitics(t))
    return (t.among("tu -tu") & ~participle) | elided_tu(t)


def third_person(t: Tokens, masculine: str, feminine: str) -> np.ndarray:
    """`elle` is also the stressed pronoun of `avec elle`, so it needs a verb."""
    inverted = " ".join(f"-{word} -t-{word} -t'{word}" for word in (masculine, feminine))
    subject = t.among(feminine) & ~after(t.among(PREPOSITIONS)) & before(finite_verbs(t), clitics(t))
    return t.among(f"{masculine} {inverted}") | subject


def plural_person(t: Tokens, pronoun: str, person: Can) -> np.ndarray:
    """`nous` and `vous` are subjects only of a verb that agrees, and only the first of `nous nous levons` is."""
    agreeing = finite_verbs(t) & t.can(person) & ~tense(t, Can.IMPERATIVE)
    word, inverted = t.among(pronoun), t.among(f"-{pronoun}") & after(agreeing)
    return (word & before(agreeing & ~before(inverted), clitics(t)) & ~after(word, clitics(t))) | inverted
