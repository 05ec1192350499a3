"""Choosing among the readings of a form from its neighbours: which tokens are names, and which are finite verbs."""

import numpy as np

from registra.formality.morphology import FINITE, Can
from registra.formality.tokens.batch import BREAK, Index, Tokens, after, before, shared

SENTENCE_ENDS = f"{BREAK} . ! ? … :"
OPENERS = '« " “ ( [ - – — * •'
ARTICLES = "le la les l' un une ce cet cette ces mon ma mes ton ta tes son sa ses notre nos votre vos leur leurs"
DETERMINERS = f"{ARTICLES} des du au aux chaque quelques plusieurs aucun aucune"
PREPOSITIONS = "à de d' en dans par pour sur avec sans sous chez vers entre contre après avant depuis selon parmi"
QUE = "que qu'"
NE = "ne n'"
SURE_CLITICS = "ne n' me m' te t' se s' y"
INVERTED = "-je -tu -il -ils -elle -elles -on -ce -t-il -t-ils -t-elle -t-elles -t-on -t'il -t'elle -t'on"
OBJECTS_OF_ORDERS = "-moi -toi -le -la -les -lui -leur -y -en -m' -t'"

_SUBJECTS = "je j' tu il elle on ils elles c' ç' ça ca cela ceci qui lequel laquelle"
# The Lefff gives each of these a second reading, which running text hardly ever has.
_MOSTLY_VERBS = "est a sont ont était avait fut sera soit peut doit va vient faut suis sommes avons avions furent dois"
_SELDOM_VERBS = "plus puis lui tu cela entre contre maintenant pendant durant suivant rue monde hélas"


def _is_compound(word: str, index: Index) -> bool:
    return all(index.knows(part) for part in word.split("-") if part)


@shared
def known(t: Tokens) -> np.ndarray:
    """In a dictionary, or a compound of words that are."""
    return t.can(Can.KNOWN) | t.where("-", _is_compound)


@shared
def sentence_starts(t: Tokens) -> np.ndarray:
    return after(t.among(SENTENCE_ENDS), t.among(OPENERS))


@shared
def names(t: Tokens) -> np.ndarray:
    """Capitalised words that no dictionary has, and those like `Jules` inside a sentence."""
    return (t.capitalised & ~known(t)) | (t.title_case & t.can(Can.PROPER_NOUN) & ~sentence_starts(t))


def clitics(t: Tokens) -> np.ndarray:
    """What can stand between a subject pronoun and its verb."""
    return t.among(f"{SURE_CLITICS} le la les l' lui leur en nous vous")


@shared
def adverbs(t: Tokens) -> np.ndarray:
    """What can stand between an auxiliary and its participle."""
    plain = t.can(Can.ADVERB) & ~t.can(Can.PREPOSITION | Can.FUNCTION_WORD | Can.PAST_PARTICIPLE)
    others = "plus tout tous toutes rien bien donc aussi ainsi alors même depuis quand peu euh -nous -vous"
    return plain | t.among(f"{others} {INVERTED}")


@shared
def after_subject(t: Tokens) -> np.ndarray:
    stressed = t.among("elle elles") & after(t.among(PREPOSITIONS))
    ce = t.among("ce") & before(t.can(Can.BE) & t.can(FINITE))
    return after((t.among(_SUBJECTS) & ~stressed) | ce, clitics(t))


@shared
def after_clitic(t: Tokens) -> np.ndarray:
    """After a pronoun that only a verb can follow."""
    stressed = after(t.among("avec chez pour sur de à entre sans par contre selon"))
    return after(t.among(SURE_CLITICS) | (t.among("nous vous lui") & ~stressed), clitics(t))


@shared
def after_determiner(t: Tokens) -> np.ndarray:
    """In `la porte`, but not in `il la porte`."""
    return after(t.among(DETERMINERS)) & ~after_subject(t) & ~after_clitic(t)


@shared
def after_auxiliary(t: Tokens) -> np.ndarray:
    noun = after_determiner(t) & t.can(Can.NOUN) & ~t.among("avoir a")
    return after(t.can(Can.BE | Can.HAVE) & ~noun, adverbs(t))


@shared
def possible_verbs(t: Tokens) -> np.ndarray:
    titles = t.title_case & ~sentence_starts(t) & ~after_subject(t)
    unaccented_preposition = t.among("a") & t.title_case & ~before(t.among(INVERTED)) & ~after_subject(t)
    seldom = t.among(_SELDOM_VERBS) & ~(t.among("entre puis") & after_subject(t))
    return ~(titles | unaccented_preposition | seldom)


@shared
def _plainly_finite(t: Tokens) -> np.ndarray:
    """Forms that need no subject nearby to be taken for verbs."""
    other_readings = Can.NOUN | Can.ADJECTIVE | Can.ADVERB | Can.PREPOSITION | Can.FUNCTION_WORD
    only_finite = t.can(FINITE) & ~t.can(other_readings | Can.PAST_PARTICIPLE | Can.INFINITIVE)
    noun = after_determiner(t) & t.can(Can.NOUN) & ~t.among("a")
    conjunction = t.among("soit") & after(t.among(", ("))
    return only_finite | (t.among(_MOSTLY_VERBS) & ~noun & ~conjunction)


@shared
def after_noun(t: Tokens) -> np.ndarray:
    """Where a noun phrase may have just ended."""
    nominal = t.can(Can.NOUN | Can.ADJECTIVE) | t.capitalised | (t.spelled(r"[^\W\d].*") & ~known(t))
    grammatical = t.can(Can.PREPOSITION | Can.FUNCTION_WORD | Can.BE | Can.HAVE) | t.among(DETERMINERS) | adverbs(t)
    # `la grande porte`: the noun is still to come.
    leading = t.spelled(r"(grand|petit|seul|vrai|joli|mauvais|gros|bon|haut|fort|court|meilleur)n?s?e?s?|.*ième")
    leading |= t.among("premier première dernier dernière nouveau nouvelle beau belle autre même longue ancienne jeune")
    return after(nominal & ~grammatical & ~leading & ~_plainly_finite(t) & ~after_subject(t))


@shared
def finite_verbs(t: Tokens) -> np.ndarray:
    after_pronoun = after_subject(t) | (after_clitic(t) & ~after_auxiliary(t) & ~t.among("compris contre"))
    before_pronoun = before(t.among(f"{INVERTED} {OBJECTS_OF_ORDERS} -nous -vous"))
    # `la loi porte sur`, `Paul montre que`, `et compte partir`: the subject is a noun, or was given earlier.
    third_person = t.can(Can.THIRD_SINGULAR | Can.THIRD_PLURAL)
    before_object = before(t.among(f"{ARTICLES} {QUE}") | t.can(Can.INFINITIVE) & ~t.can(Can.NOUN))
    unlike_an_epithet = ~t.can(Can.ADJECTIVE | Can.PAST_PARTICIPLE) & before(t.is_word() & ~t.among("et ou est"))
    in_clause = after_noun(t) & (before_object | unlike_an_epithet | t.among("fait dit"))
    coordinated = after(t.among(", ) et mais puis où")) & before_object
    by_position = third_person & (in_clause | coordinated) & ~t.can(Can.PREPOSITION | Can.FUNCTION_WORD)
    chosen = _plainly_finite(t) | (after_pronoun & ~clitics(t)) | before_pronoun | by_position
    return t.can(FINITE) & possible_verbs(t) & chosen
