"""Edits that change how a sentence is written and not what it says. They make the style-only training pairs."""

import re
from collections.abc import Callable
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
_FULL_FORMS = {short.lower(): full for short, full in DUTCH_CONTRACTIONS.items()}
_APOSTROPHE = "['’‘`´]"
_SHORT_FORMS = "|".join(sorted(_FULL_FORMS, key=len, reverse=True)).replace("'", _APOSTROPHE)
# In `'s avonds` and `'s lands` the 's is an old genitive, not `eens`.
_CONTRACTION = re.compile(rf"(?<![\w'’#/.-])(?a:{_SHORT_FORMS})(?![\w'’-]|(?<={_APOSTROPHE}s) \w+s\b)", re.IGNORECASE)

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
    """The sentences of a normalised text, without its placeholders. As in the thesis, a hashtag keeps its word."""
    bare = re.sub(r"(?<!\w)#(?=\w)", "", without_placeholders(text))
    found = (" ".join(sentence.split()) for sentence in _SENTENCE.findall(bare))
    return [sentence for sentence in found if len(sentence) <= MAX_SENTENCE]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def expand_contractions(sentence: str) -> str:
    """Write Dutch contractions out, whatever their case and their apostrophe's shape."""

    def expand(found: re.Match[str]) -> str:
        full = _FULL_FORMS[re.sub(_APOSTROPHE, "'", found[0].lower())]
        opens = found.start() == 0 and not found[0][0].isalpha()
        return _capitalised(full) if found[0][0].isupper() or opens else full

    # After an opening `'t`, it is the second word that takes the capital.
    opened = re.sub(rf"^{_APOSTROPHE}[tkn] [A-Z](?=[a-z]{{1,3}} )", lambda found: found[0].lower(), sentence)
    return _CONTRACTION.sub(expand, opened)


def _capitalised(word: str) -> str:
    return word[0].upper() + word[1:]


def _contract(sentence: str, random: Random) -> Pair:
    standard = expand_contractions(sentence)
    spaced = f" {standard.lower()} "
    if not (possible := [short for short, full in DUTCH_CONTRACTIONS.items() if f" {full.lower()} " in spaced]):
        return standard, standard
    short = random.choice(possible)
    written = short.replace("'", random.choice("'’"))
    full = re.compile(rf"(?<!\S){DUTCH_CONTRACTIONS[short]}(?!\S)", re.IGNORECASE)
    return full.sub(lambda found: _capitalised(written) if found[0][0].isupper() else written, standard, 1), standard


def _shout(sentence: str, random: Random) -> Pair:
    start = random.choice([0, 0, sentence.find(" ", random.randrange(len(sentence) // 2 + 1)) + 1])
    return sentence[:start] + sentence[start:].upper(), sentence


def _exclaim(sentence: str, random: Random) -> Pair:
    bare = sentence.rstrip(".! ")
    return (bare + "!" * random.choice([2, 3, 3, 4, 6]), bare + ".") if bare[-1:].isalnum() else (sentence, sentence)


EDITS = (
    Edit("capitalisation", _shout),
    Edit("punctuation", _exclaim),
    Edit("contraction", _contract, "nl"),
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
