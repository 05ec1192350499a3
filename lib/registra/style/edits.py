"""Edits that change how a sentence is written and not what it says. They make the style-only training pairs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

from registra.style.normalise import without_placeholders

# Table 4 of the thesis, without the bare `m`, which is also a unit. `d'r` is `er` more often than `haar`.
DUTCH_CONTRACTIONS = {
    "m'n": "mijn", "z'n": "zijn", "'t": "het", "'m": "hem", "'em": "hem", "h'm": "hem", "'ie": "hij", "d'r": "er",
    "'n": "een", "'k": "ik", "'s": "eens", "zo'n": "zo een", "m'neer": "meneer", "m'vrouw": "mevrouw",
    "naja": "nou ja", "A'dam": "Amsterdam", "tis": "het is", "ff": "even", "hijs": "hij is", "hebbie": "heb jij",
    "niewaar": "niet waar", "tuurlijk": "natuurlijk", "d'rbij": "erbij", "kweenie": "ik weet niet",
    "noord'n": "noorden", "welvaren't": "welvarend", "kleur'n": "kleuren", "mat'n": "maten", "soort'n": "soorten",
    "dikdak'n": "dikdakken", "boon'n": "bonen", "fluitn't": "fluitend", "googl'n": "googelen",
}  # fmt: skip
_ENGLISH_CONTRACTIONS = {
    "it's": "it is", "that's": "that is", "there's": "there is", "I'm": "I am", "I've": "I have", "I'll": "I will",
    "I'd": "I would", "you're": "you are", "you'll": "you will", "we're": "we are", "they're": "they are",
    "they've": "they have", "he's": "he is", "she's": "she is", "don't": "do not", "doesn't": "does not",
    "didn't": "did not", "isn't": "is not", "aren't": "are not", "wasn't": "was not", "won't": "will not",
    "can't": "cannot", "wouldn't": "would not", "haven't": "have not",
}  # fmt: skip

_SENTENCE = re.compile(r"\S.*?(?:[.!?…]+(?=\s)|$)", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]+")
MAX_SENTENCE = 300

Pair = tuple[str, str]
"""A sentence in the marked style, and the same sentence in the standard one."""


@dataclass(frozen=True)
class Edit:
    kind: str
    apply: Callable[[str, Random], Pair]
    """Gives two equal sentences where the edit does not apply."""
    language: str | None = None


def sentences(text: str) -> list[str]:
    """The sentences of a normalised text, without its placeholders."""
    found = (" ".join(sentence.split()) for sentence in _SENTENCE.findall(without_placeholders(text)))
    return [sentence for sentence in found if len(sentence) <= MAX_SENTENCE]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def substitution(table: Mapping[str, str], unless_before: str = r"\b\B") -> Callable[[str], str]:
    """Replaces whole words, whatever their case and their apostrophe's shape, and keeps a leading capital."""
    lookup = {key.lower(): value for key, value in table.items()}
    choices = "|".join(sorted(lookup, key=len, reverse=True)).replace("'", "['’‘`´]")
    pattern = re.compile(rf"(?<![\w'’#/.-])(?a:{choices})(?![\w'’-]|{unless_before})", re.IGNORECASE)

    def replace(found: re.Match[str]) -> str:
        new = lookup[re.sub("[’‘`´]", "'", found[0].lower())]
        opens = found.start() == 0 and not found[0][0].isalpha()
        return new[0].upper() + new[1:] if found[0][0].isupper() or opens else new

    def substitute(sentence: str) -> str:
        # After an opening `'t`, it is the second word that takes the capital.
        opened = re.sub(r"^['’‘`´][tkn] [A-Z](?=[a-z]{1,3} )", lambda found: found[0].lower(), sentence)
        return pattern.sub(replace, opened)

    return substitute


def _contraction(table: Mapping[str, str], language: str) -> Edit:
    expand = substitution(table)

    def apply(sentence: str, random: Random) -> Pair:
        standard = expand(sentence)
        spaced = f" {standard.lower()} "
        if not (possible := [short for short, full in table.items() if f" {full.lower()} " in spaced]):
            return standard, standard
        short = random.choice(possible)
        written = short.replace("'", random.choice("'’"))
        marked = re.sub(
            rf"(?<!\S){table[short]}(?!\S)",
            lambda found: written[0].upper() + written[1:] if found[0][0].isupper() else written,
            standard,
            count=1,
            flags=re.IGNORECASE,
        )
        return marked, standard

    return Edit("contraction", apply, language)


def _shout(sentence: str, random: Random) -> Pair:
    start = random.choice([0, 0, sentence.find(" ", random.randrange(len(sentence) // 2 + 1)) + 1])
    return sentence[:start] + sentence[start:].upper(), sentence


def _exclaim(sentence: str, random: Random) -> Pair:
    bare = sentence.rstrip(".! ")
    return (bare + "!" * random.choice([2, 3, 3, 4, 6]), bare + ".") if bare[-1:].isalnum() else (sentence, sentence)


def _lower(sentence: str, random: Random) -> Pair:
    return sentence.lower() if sentence[0].isupper() else sentence, sentence


def _drop_stop(sentence: str, random: Random) -> Pair:
    return re.sub(r"(?<=\w)\.$", "", sentence), sentence


EDITS = (
    Edit("capitalisation", _shout),
    Edit("capitalisation", _lower),
    Edit("punctuation", _exclaim),
    Edit("punctuation", _drop_stop),
    _contraction(DUTCH_CONTRACTIONS, "nl"),
    _contraction(_ENGLISH_CONTRACTIONS, "en"),
)


def edited_pairs(edit: Edit, texts: list[str], languages: list[str | None], count: int, seed: int) -> list[Pair]:
    """Up to `count` pairs, each from a random sentence of a random text."""
    random = Random(seed)
    fitting = [text for text, language in zip(texts, languages, strict=True) if edit.language in (None, language)]
    pairs: dict[str, str] = {}
    for text in random.sample(fitting, min(len(fitting), 5 * count)):
        if found := [sentence for sentence in sentences(text) if sentence.count(" ") >= 1]:
            marked, standard = edit.apply(random.choice(found), random)
            if marked != standard:
                pairs[marked] = standard
            if len(pairs) == count:
                break
    return list(pairs.items())
