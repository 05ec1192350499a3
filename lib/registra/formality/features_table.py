"""Table 1 of Lecorvé et al., row by row. Adding a feature is one entry here and a new `FEATURE_VERSION`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from registra.formality import patterns
from registra.formality.morphology import Can
from registra.formality.morphology import verbs as grammar
from registra.formality.tokens.batch import Tokens

FEATURE_VERSION = 1
"""Raised with any change to what a feature counts, so that lakes compute their features again."""

Finder = Callable[[Tokens], np.ndarray]


@dataclass(frozen=True)
class Feature:
    name: str
    description: str
    fires_on: str
    silent_on: str
    find: Finder
    """What each token adds to the count: a mask, or weights."""
    span: int | str = 1
    """How many tokens to show from each hit, or the list whose phrases set that."""


def _tense(which: Can) -> Finder:
    return lambda t: grammar.tense(t, which)


def _group(which: Can) -> Finder:
    return lambda t: grammar.verbs(t) & t.can(which)


def _words(words: str) -> Finder:
    return lambda t: t.among(words)


def _ending(pattern: str) -> Finder:
    return lambda t: patterns.ending(t, pattern)


# fmt: off
FEATURES = (
    # Lexicon
    Feature("casual_words", "Casual words, each weighted by its share of casual senses",
            "Il a fermé sa boîte.", "Il pleuvra demain.", lambda t: patterns.weights(t, "casual")),
    Feature("formal_words", "Formal words, each weighted by its share of formal senses",
            "Le courroux du roi.", "Une bagnole rouge.", lambda t: patterns.weights(t, "formal")),
    Feature("strictly_casual_words", "Words whose senses are all casual",
            "Ces bagnoles sont chères.", "Il a fermé sa boîte.", lambda t: patterns.weights(t, "casual") == 1),
    Feature("strictly_formal_words", "Words whose senses are all formal",
            "Il revint derechef.", "Je lui parle.", lambda t: patterns.weights(t, "formal") == 1),
    Feature("casual_phrases", "Casual phrases",
            "Il a pris une cuite.", "Il a pris une pomme cuite.", lambda t: t.phrase_lengths("casual") > 0, "casual"),
    Feature("formal_phrases", "Formal phrases",
            "Il partit avant que de répondre.", "Il partit avant midi.",
            lambda t: t.phrase_lengths("formal") > 0, "formal"),
    Feature("animal_names", "Animal names, which serve as insults and endearments",
            "Quels blaireaux !", "Tu souris toujours.", patterns.animal_names),
    Feature("onomatopoeia", "Onomatopoeia, stretched or not",
            "Pffff, quelle journée.", "Quelle journée.", lambda t: patterns.listed(t, "onomatopoeia"), "onomatopoeia"),
    Feature("sms_terms", "SMS spellings",
            "Slt, tkt pas.", "Salut, ne t’inquiète pas.", lambda t: patterns.listed(t, "sms"), "sms"),
    Feature("anglicisms", "English words and turns of phrase",
            "Cela fait sens.", "Cela a du sens.", lambda t: patterns.listed(t, "anglicism"), "anglicism"),
    Feature("unknown_words", "Words in no dictionary, apart from names, numbers and addresses",
            "Il a ramassé un chmilbouk.", "Il a vu Chmilbouk en 2019.", patterns.unknown_words),
    Feature("word_ca", "The word « ça », with or without its cedilla",
            "Ça suffit.", "Il erre çà et là.", _words("ça ca ç'")),
    Feature("word_ce", "The word « ce », elided or not", "C’est ce livre.", "Il se lève.", _words("ce c' -ce")),
    Feature("word_cela", "The word « cela »", "Cela suffit.", "Ceci suffit.", _words("cela")),
    Feature("word_des_fois", "The phrase « des fois »",
            "Des fois, il ment.", "Il ment deux fois.", lambda t: patterns.sequence(t, "des", "fois"), 2),
    Feature("word_la", "The word « là », alone or in a compound",
            "Prends celui-là.", "Prends la pomme.", _words("là -là là-bas là-dedans là-dessus")),
    Feature("word_parfois", "The word « parfois »", "Il ment parfois.", "Deux par fois.", _words("parfois")),
    # Phonetics
    Feature("vowel_elision", "A vowel dropped where standard spelling keeps it",
            "Bonjour m’dame.", "Aujourd’hui, l’homme s’en va.", patterns.vowel_elision),
    Feature("r_elision", "A final « re » dropped",
            "C’est vot’ tour.", "Le mot 'chant' est court.", patterns.r_elision),
    Feature("z_liaison", "A liaison written with « z »",
            "Salut les zamis.", "Voici les zèbres.", patterns.z_liaison),
    # Morphology
    Feature("repeated_syllables", "Words made of a repeated syllable",
            "Il fait dodo.", "Il fait un dossier.",
            patterns.repeated_syllables),
    Feature("repeated_vowels", "Words with a vowel three times in a row",
            "Saluuuut !", "Elle fut créée sous Louis XIII.",
            lambda t: t.spelled(r"(?![xvl]*iii(?:e|ème)?$)[^/@]*?([aeiouyéèà])\1\1[^/@]*")),
    Feature("ending_asse", "Words in « -asse », other than verbs and short stems",
            "Quelle paperasse !", "Il ramasse la tasse.", _ending(r"\w{3,}asses?")),
    Feature("ending_iotte", "Words in « -iotte »", "Sa loupiotte brille.", "Sa botte brille.", _ending(r"\w+iottes?")),
    Feature("ending_o", "Words in « -o », other than names",
            "On prend l’apéro.", "On part à Mexico.", _ending(r"(?!(?:pro|re|dis)pos|héros|chaos|enclos)\w{3,}os?")),
    Feature("ending_ou", "Words in « -ou »",
            "Il est chelou.", "Vous ou nous, dessous.", _ending(r"(?!dessous)\w{3,}ous?")),
    Feature("ending_ouze", "Words in « -ouze » or « -ouse »",
            "Donne le flouze.", "Douze pelouses.", _ending(r"(?!pel|jal|vent|andal)(\w{2,}ouz|\w{3,}ous)es?")),
    # Morphosyntax: tenses and moods
    Feature("tense_present", "Verbs in the present indicative, auxiliaries included",
            "Il porte un sac.", "La porte claqua.", _tense(Can.PRESENT)),
    Feature("tense_imperfect", "Verbs in the imperfect",
            "Nous avions faim.", "Des avions volent.", _tense(Can.IMPERFECT)),
    Feature("tense_simple_past", "Verbs in the simple past",
            "Ils partirent tôt.", "Il en veut plus.", _tense(Can.SIMPLE_PAST)),
    Feature("tense_compound_past", "Verbs in the passé composé",
            "Il n’a pas encore mangé.", "Le pain est mangé.", grammar.compound_past),
    Feature("tense_future", "Verbs in the simple future", "Elle aura faim.", "Son aura brille.", _tense(Can.FUTURE)),
    Feature("mood_conditional", "Verbs in the conditional", "Je viendrais.", "Je viendrai.", _tense(Can.CONDITIONAL)),
    Feature("mood_subjunctive", "Verbs in the present subjunctive",
            "Il faut que tu manges.", "Je vois que tu manges.", _tense(Can.SUBJUNCTIVE)),
    Feature("mood_past_subjunctive", "Verbs in the imperfect subjunctive",
            "Il fallait qu’il vînt.", "Il vint.", _tense(Can.PAST_SUBJUNCTIVE)),
    Feature("mood_imperative", "Verbs in the imperative",
            "Ajoutez le sel.", "Vous ajoutez le sel.", _tense(Can.IMPERATIVE)),
    Feature("mood_infinitive", "Infinitives", "Il veut partir.", "Le pouvoir use.", _tense(Can.INFINITIVE)),
    Feature("past_participle", "Past participles", "Il a été vu.", "Un été chaud.", _tense(Can.PAST_PARTICIPLE)),
    Feature("present_participle", "Present participles and gerunds",
            "Il lit en marchant.", "Un étudiant lit maintenant.", _tense(Can.PRESENT_PARTICIPLE)),
    # Morphosyntax: subject pronouns
    Feature("pronoun_je", "The subject « je »", "J’arrive.", "Il me voit.", _words("je j' -je")),
    Feature("pronoun_tu", "The subject « tu »", "T’as faim ?", "Il s’est tu.", grammar.tu),
    Feature("pronoun_il_elle", "The subjects « il » and « elle »",
            "Viendra-t-elle ?", "Je pars avec elle.", lambda t: grammar.third_person(t, "il", "elle")),
    Feature("pronoun_on", "The subject « on »", "On y va.", "Ils ont faim.", _words("on -on -t-on -t'on")),
    Feature("pronoun_nous", "The subject « nous »",
            "Nous partons.", "Il nous parle.", lambda t: grammar.plural_person(t, "nous", Can.FIRST_PLURAL)),
    Feature("pronoun_vous", "The subject « vous »",
            "Venez-vous ?", "Je vous donne rendez-vous.",
            lambda t: grammar.plural_person(t, "vous", Can.SECOND_PLURAL)),
    Feature("pronoun_ils_elles", "The subjects « ils » and « elles »",
            "Elles chantent.", "Je chante pour elles.", lambda t: grammar.third_person(t, "ils", "elles")),
    # Morphosyntax: verb groups
    Feature("verb_group_1", "Verbs of the first group, in « -er »",
            "Il chante.", "Il va au marché.", _group(Can.FIRST_GROUP)),
    Feature("verb_group_2", "Verbs of the second group, in « -ir » and « -issant »",
            "Ils finissent.", "Ils partent.", _group(Can.SECOND_GROUP)),
    Feature("verb_group_3", "All other verbs, with « être », « avoir » and « aller »",
            "Ils partent.", "Ils finissent.", _group(Can.THIRD_GROUP)),
    # Syntax
    Feature("double_possessive", "A possessive doubled by « à » and a pronoun",
            "C’est son manteau à lui.", "Il prête son manteau à Paul.", patterns.double_possessive, 4),
    Feature("cleft_c_est_qui", "The structure « c’est … qui »",
            "C’est mon frère qui conduit.", "C’est vrai. Qui conduit ?", patterns.cleft, 3),
    Feature("est_ce_que", "Questions in « est-ce que » or « est-ce qui »",
            "Est-ce qu’il vient ?", "C’est ce que je dis.", patterns.est_ce_que, 3),
    Feature("conjunction_et", "The conjunction « et »", "Toi et moi.", "Il est là.", _words("et")),
    Feature("negation_without_ne", "Negations without « ne »",
            "Il vient pas.", "Il ne fait pas un pas.", patterns.negation_without_ne),
    Feature("syntactic_irregularities", "Other departures, such as « y a », « si j’aurais » and « j’ai manger »",
            "Si j’aurais su.", "Il faut voir s’il y a du pain.", patterns.irregularities, 3),
)
# fmt: on
