"""Building the word lists from a kaikki extract of Wiktionary, as in section 4 of Lecorvé et al."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson
import pyarrow as pa

from registra.errors import RegistraError
from registra.formality.lexicon import ENTRIES, LISTS, REGISTERS, Lexicon, word_lists
from registra.formality.morphology import Can, Flags, Lemma, Morphology
from registra.formality.tokens import spelling

# kaikki translates most usage labels into `tags`, and leaves the rest in French in `raw_tags`.
MARKS = {
    "casual": {"familiar", "very-familiar", "colloquial", "informal", "slang", "vulgar", "verlan", "argot"},
    "formal": {"formal", "literary", "très soutenu"},
    "onomatopoeia": {"onomatopoeia", "onomatopoeic", "onomatopée"},
    "sms": {"langage sms", "sms"},
    "anglicism": {"anglicism"},
}
_NOT_WORDS = {"name", "character", "symbol", "prefix", "suffix", "infix", "interfix"}
_GRAMMAR = {"ne", "n'", "se", "s'", "pas", "y", "est", "a"}
_REFLEXIVES = ("me", "m'", "te", "t'", "se", "s'")


@dataclass
class _Dictionary:
    """What is kept of the extract while it streams by."""

    senses: Counter[Lemma] = field(default_factory=Counter)
    marked: dict[str, Counter[Lemma]] = field(default_factory=lambda: {name: Counter() for name in LISTS})
    written: dict[Lemma, str] = field(default_factory=dict)
    inflections: list[tuple[str, Lemma]] = field(default_factory=list)

    def add(self, record: dict[str, Any]) -> None:
        lemma = Lemma(spelling(record["word"]), record.get("pos") == "verb")
        shared = _labels(record) | {record.get("pos")}
        bases = set()
        for sense in record.get("senses", ()):
            labels = shared | _labels(sense)
            if "form_of" in sense or "form-of" in labels:
                bases |= {base["word"] for base in sense.get("form_of", ())}
                continue
            self.senses[lemma] += 1
            for name, marks in MARKS.items():
                if not marks.isdisjoint(labels):
                    self.marked[name][lemma] += 1
                    self.written.setdefault(lemma, record["word"])
        self.inflections += [(lemma.word, Lemma(sys.intern(spelling(base)), lemma.verb)) for base in bases]


def build_lexicon(lines: Iterable[str], source: str, morphology: Morphology) -> Lexicon:
    """A form's weight in a list is the share of marked senses among those of all the words that it can belong to."""
    dictionary, given, flags = _read_dictionary(lines, source), _given_lists(), Flags(morphology)
    forms = _inflect(set(dictionary.written).union(*given.values()), dictionary, morphology)
    readings = _readings(forms, dictionary, morphology)

    def weigh(name: str, lemma: Lemma, form: str) -> float:
        # A given word brings those of its forms that are no other noun's or adjective's.
        if lemma in given[name] and all(form == lemma.word or one.verb or one == lemma for one in readings[form]):
            return 1.0
        # A word that the extract lacks has one sense, unmarked: `lui` is not only a form of `luire`.
        senses = sum(dictionary.senses[one] or 1 for one in readings[form])
        return sum(dictionary.marked[name][one] for one in readings[form]) / senses

    rows: dict[tuple[str, str], tuple] = {}
    for name in LISTS:
        for lemma in sorted({*dictionary.marked[name], *given[name]}):
            entry = dictionary.written.get(lemma, lemma.word)
            for form in forms[lemma]:
                weight, headword = weigh(name, lemma, form), form == lemma.word
                if _belongs(name, form, weight, flags) and (headword or (name, form) not in rows):
                    rows[name, form] = (name, entry, form, headword, " " in form, weight, weight == 1)
    ordered = [dict(zip(ENTRIES.names, rows[key], strict=True)) for key in sorted(rows)]
    return Lexicon(pa.Table.from_pylist(ordered, ENTRIES), morphology)


def _belongs(name: str, form: str, weight: float, flags: Flags) -> bool:
    if len(form) < 2 or not any(map(str.isalpha, form)):
        return False
    if name not in REGISTERS:
        return weight > 0.5  # `venir` is no anglicism for one borrowed sense.
    # One marked sense of `un` or `que` would outweigh all the telling words of a text.
    grammatical = all(flags[word] & (Can.FUNCTION_WORD | Can.PREPOSITION) or word in _GRAMMAR for word in form.split())
    return weight == 1 or (weight > 0 and not grammatical)


def _read_dictionary(lines: Iterable[str], source: str) -> _Dictionary:
    dictionary = _Dictionary()
    for number, line in enumerate(lines, start=1):
        # Most of the extract is about other languages, and is skipped unparsed.
        if not line.strip() or (number > 1 and '"fr"' not in line):
            continue
        try:
            record = orjson.loads(line)
            if record.get("lang_code") == "fr" and record.get("pos") not in _NOT_WORDS and spelling(record["word"]):
                dictionary.add(record)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RegistraError(
                f"{source}, line {number}: not a kaikki record ({error}); "
                "give the JSON Lines extract of the French Wiktionary, whole"
            ) from error
    if not any(dictionary.marked[register] for register in REGISTERS):
        raise RegistraError(
            f'{source} has no French entry ("lang_code": "fr") with a casual or formal sense: '
            "give the kaikki extract of the French Wiktionary"
        )
    return dictionary


def _labels(holder: dict[str, Any]) -> set[Any]:
    return {label.lower() for key in ("tags", "raw_tags") for label in holder.get(key, ())}


def _given_lists() -> dict[str, set[Lemma]]:
    lists = {name: {Lemma(word, False) for word in word_lists.WORDS.get(name, "").split()} for name in LISTS}
    for phrases, verb in (word_lists.ANGLICISED_VERBS, True), (word_lists.ANGLICISED_PHRASES, False):
        lists["anglicism"] |= {Lemma(spelling(phrase), verb) for phrase in phrases.split(",")}
    return lists


def _inflections(dictionary: _Dictionary, morphology: Morphology) -> Iterator[tuple[str, Lemma]]:
    yield from morphology.inflections()
    yield from dictionary.inflections


def _inflect(lemmas: set[Lemma], dictionary: _Dictionary, morphology: Morphology) -> dict[Lemma, set[str]]:
    """The forms of each lemma. A phrase inflects its first word, or the verb after `se`."""
    parts = {lemma: _around_head(lemma) for lemma in lemmas}
    inflected = {lemma: {lemma.word} for lemma in (*lemmas, *(head for _, head, _ in parts.values()))}
    for form, lemma in _inflections(dictionary, morphology):
        if lemma in inflected:
            inflected[lemma].add(form)
    return {
        lemma: inflected[lemma] | {f"{start} {form} {end}".strip() for start in starts for form in inflected[head]}
        for lemma, (starts, head, end) in parts.items()
    }


def _around_head(lemma: Lemma) -> tuple[tuple[str, ...], Lemma, str]:
    first, *rest = lemma.word.split(" ")
    if lemma.verb and first in ("se", "s'") and rest:
        # `casser la gueule` is the phrase whatever precedes it; `casser` alone is not `se casser`.
        return ("",) if len(rest) > 2 else _REFLEXIVES, Lemma(rest[0], True), " ".join(rest[1:])
    return ("",), Lemma(first, lemma.verb), " ".join(rest)


def _readings(forms: dict[Lemma, set[str]], dictionary: _Dictionary, morphology: Morphology) -> dict[str, set[Lemma]]:
    """For each of these forms, all the lemmas that it can belong to, listed or not."""
    readings: dict[str, set[Lemma]] = defaultdict(set)
    for lemma, spellings in forms.items():
        for form in spellings:
            readings[form].add(lemma)
    for form, lemma in _inflections(dictionary, morphology):
        if form in readings:
            readings[form].add(lemma)
    for lemma in dictionary.senses:
        if lemma.word in readings:
            readings[lemma.word].add(lemma)
    return readings
