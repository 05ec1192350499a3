"""Choosing among the readings of a form from its neighbours: names, verb tenses and subject pronouns."""

import numpy as np

from registra.formality.morphology import Can
from registra.formality.tokens_batch import BREAK, Index, Tokens, after, before, shared

FINITE = (
    Can.PRESENT
    | Can.IMPERFECT
    | Can.SIMPLE_PAST
    | Can.FUTURE
    | Can.CONDITIONAL
    | Can.SUBJUNCTIVE
    | Can.PAST_SUBJUNCTIVE
    | Can.IMPERATIVE
)
NOT_VERB = Can.NOUN | Can.ADJECTIVE | Can.ADVERB | Can.PREPOSITION | Can.FUNCTION_WORD

SENTENCE_ENDS = f"{BREAK} . ! ? … :"
OPENERS = '« " “ ( [ - – — * •'
ARTICLES = (
    "le la les l' un une des du au aux ce cet cette ces mon ma mes ton ta tes son sa ses notre nos votre vos leur leurs "
    "chaque quelques plusieurs aucun aucune"
)
PREPOSITIONS = "à de d' en dans par pour sur avec sans sous chez vers entre contre après avant depuis selon parmi"
QUE = "que qu'"
NE = "ne n'"
_SUBJECTS = "je j' tu il elle on ils elles c' ç' ça ca cela ceci qui"
_SURE_CLITICS = "ne n' me m' te t' se s' y"
_CLITICS = f"{_SURE_CLITICS} le la les l' lui leur en nous vous"
_INVERTED = "-je -tu -il -ils -elle -elles -on -ce -t-il -t-ils -t-elle -t-elles -t-on -t'il -t'elle -t'on"
_OBJECTS_OF_ORDERS = "-moi -toi -le -la -les -lui -leur -y -en -m' -t'"
# The Lefff gives each a second reading, which running text hardly ever has.
_MOSTLY_VERBS = "est a sont ont était avait fut sera soit peut doit va vient faut suis sommes avons avions furent dois"
_SELDOM_VERBS = (
    "plus puis lui tu cela entre contre sous mais bien pas été maintenant pendant durant suivant voici voilà"
)
_NEED_SUBJUNCTIVE = (
    "faut fallait faudra faudrait fallu pour afin avant sans bien quoique pourvu veux veut voulait voulais voudrais "
    "aimerais souhaite attends attend peur"
)


def _is_known(word: str, index: Index) -> bool:
    return index.knows(index.standard(word)) or ("-" in word and all(map(index.knows, filter(None, word.split("-")))))


@shared
def known(t: Tokens) -> np.ndarray:
    return t.can(Can.KNOWN) | t.where(_is_known)


@shared
def sentence_starts(t: Tokens) -> np.ndarray:
    return after(t.among(SENTENCE_ENDS), t.among(OPENERS))


@shared
def names(t: Tokens) -> np.ndarray:
    """Capitalised words that no dictionary has, and those like `Jules` inside a sentence."""
    return t.capitalised & ~known(t) | t.title_case & t.can(Can.PROPER_NOUN) & ~sentence_starts(t)


@shared
def adverbs(t: Tokens) -> np.ndarray:
    """What can stand between an auxiliary and its participle."""
    plain = t.can(Can.ADVERB) & ~t.can(Can.PREPOSITION | Can.FUNCTION_WORD | Can.PAST_PARTICIPLE)
    return plain | t.among(f"plus tout tous rien bien donc aussi ainsi alors même depuis euh -nous -vous {_INVERTED}")


def clitics(t: Tokens) -> np.ndarray:
    return t.among(_CLITICS)


@shared
def _after_subject(t: Tokens) -> np.ndarray:
    stressed = t.among("elle elles") & after(t.among(PREPOSITIONS))
    ce = t.among("ce") & before(t.can(Can.BE) & t.can(FINITE))
    return after(t.among(_SUBJECTS) & ~stressed | ce, clitics(t))


@shared
def _after_article(t: Tokens) -> np.ndarray:
    return after(t.among(ARTICLES)) & ~_after_subject(t) & ~after(t.among(f"{_SURE_CLITICS} nous vous"), clitics(t))


@shared
def _possible_verbs(t: Tokens) -> np.ndarray:
    titles = t.title_case & ~sentence_starts(t) & ~_after_subject(t)
    return ~titles & (~t.among(_SELDOM_VERBS) | t.among("été") | t.among("entre puis") & _after_subject(t))


@shared
def _after_auxiliary(t: Tokens) -> np.ndarray:
    return after(t.can(Can.BE | Can.HAVE) & ~(_after_article(t) & t.can(Can.NOUN)), adverbs(t))


@shared
def finite_verbs(t: Tokens) -> np.ndarray:
    plain = ~t.can(NOT_VERB | Can.PAST_PARTICIPLE | Can.INFINITIVE) | t.among(_MOSTLY_VERBS)
    plain &= ~(
        _after_article(t) & t.can(Can.NOUN) & ~after(t.among("l' les"))
        | after(t.among("l'")) & t.among("est") & _after_article(t)
    )
    pronominal = _after_subject(t) | after(t.among(f"{_SURE_CLITICS} nous vous"), clitics(t)) & ~_after_auxiliary(t)
    pronominal &= ~(clitics(t) | after(t.among("nous vous")) & t.can(Can.PREPOSITION))
    inverted = before(t.among(f"{_INVERTED} {_OBJECTS_OF_ORDERS} -nous -vous"))
    # `la loi porte sur`, `Paul marche vers`: after a noun phrase, and before what a verb governs.
    noun = (t.can(Can.NOUN | Can.ADJECTIVE) | t.capitalised | ~known(t)) & t.is_word()
    noun &= ~t.can(Can.PREPOSITION | Can.FUNCTION_WORD | Can.BE | Can.HAVE) & ~plain_verbs(t, plain) & ~adverbs(t)
    prenominal = t.can(Can.ADJECTIVE) & after(t.among(f"{ARTICLES} de d'"))
    governed = t.among(f"{ARTICLES} {QUE}") & ~t.among("des du au aux") | t.can(Can.INFINITIVE) | adverbs(t)
    in_clause = after(noun & ~prenominal) & t.can(Can.THIRD_SINGULAR | Can.THIRD_PLURAL)
    in_clause &= (
        before(governed) & ~t.can(Can.PAST_PARTICIPLE)
        | ~t.can(Can.ADJECTIVE | Can.PAST_PARTICIPLE) & before(t.is_word())
        | t.among("fait dit")
    )
    return t.can(FINITE) & _possible_verbs(t) & (plain | pronominal | inverted | in_clause)


def plain_verbs(t: Tokens, plain: np.ndarray) -> np.ndarray:
    return plain & t.can(FINITE)


@shared
def _in_question(t: Tokens) -> np.ndarray:
    return before(t.among("?"), ~t.among(SENTENCE_ENDS), reach=30)


@shared
def _imperatives(t: Tokens) -> np.ndarray:
    fronted = clitics(t) & ~t.among("nous vous") | t.among("nous vous") & after(t.among(NE))
    clause_start = after(t.among(f"{SENTENCE_ENDS} {OPENERS} , ; puis alors mais et"), fronted)
    plural = t.can(Can.FIRST_PLURAL | Can.SECOND_PLURAL)
    coordinated = after(t.among("nous vous"), ~t.among(SENTENCE_ENDS), reach=8) & after(t.among("et"))
    opening = clause_start & plural & ~coordinated | after(t.among(SENTENCE_ENDS), t.among(f"{OPENERS} {NE}")) & ~t.can(
        Can.THIRD_PLURAL
    )
    asked = before(t.among(_INVERTED)) | before(t.among("-nous -vous")) & _in_question(t)
    ordered = opening & ~asked | before(t.among(_OBJECTS_OF_ORDERS))
    return finite_verbs(t) & t.can(Can.IMPERATIVE) & ordered


@shared
def _tenses(t: Tokens) -> dict[Can, np.ndarray]:
    """Each verb goes to the first tense, in this order, that its form and its context allow."""
    finite = finite_verbs(t)
    governed = after(t.among(QUE) & after(t.among(_NEED_SUBJUNCTIVE)), t.is_word() & ~finite, reach=5)
    # `il dit` and `il finit` are past in a story told in the simple past.
    past = finite & t.can(Can.SIMPLE_PAST) & ~t.can(Can.PRESENT)
    narrated = after(past, ~(finite & t.can(Can.PRESENT) & ~t.can(Can.SIMPLE_PAST) | t.among(BREAK)), reach=40)
    contexts = [
        (Can.IMPERATIVE, _imperatives(t)),
        (Can.SUBJUNCTIVE, governed),
        (Can.SIMPLE_PAST, narrated),
        *((tense, finite) for tense in FINITE),
    ]
    tenses = {tense: np.zeros(len(finite), bool) for tense in FINITE}
    left = finite.copy()
    for tense, context in contexts:
        chosen = left & context & t.can(tense)
        tenses[tense] |= chosen
        left &= ~chosen
    other = _possible_verbs(t) & ~finite
    nominal = _after_article(t) & t.can(Can.NOUN)
    tenses[Can.INFINITIVE] = (
        other & t.can(Can.INFINITIVE) & ~nominal & ~(t.can(Can.ADJECTIVE) & ~after(t.among(PREPOSITIONS)))
    )
    free = ~t.can(Can.NOUN | Can.ADJECTIVE) & ~after(t.among("très plus"))
    attributive = (
        ~after(t.among(f"{ARTICLES} {PREPOSITIONS}"))
        & before(t.among(PREPOSITIONS + " au aux comme"))
        & ~before(t.among("de d'"))
    )
    participle = (
        _after_auxiliary(t)
        | free & ~_after_article(t)
        | attributive & ~t.can(Can.NOUN)
        | before(t.among("par")) & ~_after_article(t)
    )
    tenses[Can.PAST_PARTICIPLE] = other & t.can(Can.PAST_PARTICIPLE) & participle & ~tenses[Can.INFINITIVE]
    gerund = (
        after(t.among("en"), clitics(t))
        | after(t.among(_SURE_CLITICS))
        | free
        | before(t.among(ARTICLES)) & ~_after_article(t)
    )
    tenses[Can.PRESENT_PARTICIPLE] = other & t.can(Can.PRESENT_PARTICIPLE) & gerund & ~t.can(Can.PREPOSITION)
    return tenses


def tense(t: Tokens, which: Can) -> np.ndarray:
    return _tenses(t)[which]


@shared
def verbs(t: Tokens) -> np.ndarray:
    return np.logical_or.reduce(list(_tenses(t).values()))


def compound_past(t: Tokens) -> np.ndarray:
    """The participle of `a mangé`, `s'est levé` and `est parti`, but not of the passive `est mangé`."""
    present = tense(t, Can.PRESENT)
    be = present & t.can(Can.BE)
    auxiliary = present & t.can(Can.HAVE) | be & after(t.among("me m' t' se s'"), clitics(t))
    motion = t.spelled(
        r"(allé|(re|de|par|inter)?venu|(re)?parti|arrivé|r?entré|sorti|resté|tombé|né|mort|monté|descendu|retourné|passé|décédé)e?s?"
    )
    return tense(t, Can.PAST_PARTICIPLE) & (after(auxiliary, adverbs(t)) | motion & after(be, adverbs(t)))


def tu(t: Tokens) -> np.ndarray:
    elided = t.among("t'") & before(t.among("as es étais avais auras aurais")) & ~after(t.among(f"je j' tu {NE}"))
    return t.among("tu -tu") & ~(after(t.among("est était")) & ~before(finite_verbs(t), clitics(t))) | elided


def third_person(t: Tokens, masculine: str, feminine: str) -> np.ndarray:
    """`elle` is also the stressed pronoun of `avec elle`, so it needs a verb."""
    inverted = " ".join(f"-{word} -t-{word} -t'{word}" for word in (masculine, feminine))
    subject = t.among(feminine) & ~after(t.among(PREPOSITIONS)) & before(finite_verbs(t), clitics(t))
    return t.among(f"{masculine} {inverted}") | subject


def plural_person(t: Tokens, pronoun: str, person: Can) -> np.ndarray:
    """`nous` and `vous` are subjects only of a verb that agrees, and only the first of `nous nous levons` is."""
    agreeing = finite_verbs(t) & t.can(person) & ~tense(t, Can.IMPERATIVE)
    word = t.among(pronoun)
    inverted = t.among(f"-{pronoun}") & after(agreeing)
    return word & before(agreeing & ~before(inverted), clitics(t)) & ~after(word, clitics(t)) | inverted
