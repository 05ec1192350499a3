"""What each French word form can be: a compact table derived from the Lefff."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntFlag, auto
from os.path import commonprefix
from typing import NamedTuple, Self

import pyarrow as pa

from registra.errors import RegistraError
from registra.formality.tokens import spelling


class Can(IntFlag):
    """The readings that a form allows, out of context."""

    PRESENT = auto()
    IMPERFECT = auto()
    SIMPLE_PAST = auto()
    FUTURE = auto()
    CONDITIONAL = auto()
    SUBJUNCTIVE = auto()
    PAST_SUBJUNCTIVE = auto()
    IMPERATIVE = auto()
    INFINITIVE = auto()
    PAST_PARTICIPLE = auto()
    PRESENT_PARTICIPLE = auto()
    THIRD_SINGULAR = auto()
    FIRST_PLURAL = auto()
    SECOND_PLURAL = auto()
    THIRD_PLURAL = auto()
    FIRST_GROUP = auto()
    SECOND_GROUP = auto()
    THIRD_GROUP = auto()
    BE = auto()
    HAVE = auto()
    NOUN = auto()
    ADJECTIVE = auto()
    ADVERB = auto()
    PREPOSITION = auto()
    FUNCTION_WORD = auto()
    PROPER_NOUN = auto()
    KNOWN = auto()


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


class Lemma(NamedTuple):
    """Verbs are told apart, so that the senses of the noun `boucher` do not reach `bouchait`."""

    word: str
    verb: bool


@dataclass(frozen=True)
class Morphology:
    table: pa.Table
    """One row per form: `form`, `flags` (of `Can`), and `lemmas`, as edits to the form, which pack well."""

    @classmethod
    def from_lefff(cls, lines: Iterable[str], source: str) -> Self:
        """Read the `.mlex` format: form, category, lemma and tags, separated by tabs."""
        analyses: dict[str, list[_Analysis]] = defaultdict(list)
        spell = functools.cache(spelling)
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            form, category, lemma, tags, *_ = *line.rstrip("\r\n").split("\t"), "", "", ""
            if not lemma:
                raise RegistraError(
                    f"{source}, line {number}: expected form, category, lemma and tags separated by tabs; "
                    "give the Lefff in its .mlex format"
                )
            words = spell(form).split()
            if len(words) == 1:
                analyses[words[0]].append(_Analysis(category, spell(lemma), tags))
            elif category != "np":  # `parce` and `afin` are only ever listed inside phrases.
                for word in words:
                    analyses[word].append(_Analysis(_IN_PHRASE, word, ""))
        if not any(analysis.category == "v" for found in analyses.values() for analysis in found):
            raise RegistraError(f"{source} holds no verb (category v): give the Lefff in its .mlex format")
        for form, found in list(analyses.items()):
            analyses.setdefault(form.translate(_REFORMED), found)
        analyses |= {form: [_Analysis("det", form, "")] for form in _CONTRACTIONS}
        forms = sorted(form for form, found in analyses.items() if _is_word(form, found))
        flags = [_flags(analyses[form], analyses) for form in forms]
        lemmas = [_edits(form, analyses[form]) for form in forms]
        return cls(pa.table({"form": forms, "flags": pa.array(flags, pa.int32()), "lemmas": lemmas}))

    def inflections(self) -> Iterator[tuple[str, Lemma]]:
        """Each form with each of its lemmas."""
        for form, edits in zip(self.table["form"].to_pylist(), self.table["lemmas"].to_pylist(), strict=True):
            for edit in edits.split("|"):
                kind, cut, ending = edit.split(":", 2)
                yield form, Lemma(form[: len(form) - int(cut)] + ending, kind == "v")


class Flags(dict[str, int]):
    """The flags of any form, 0 if unknown. Pages of the table are unpacked on demand, so that starting is quick."""

    PAGE = 256

    def __init__(self, morphology: Morphology) -> None:
        self._forms, self._flags = (morphology.table[name].combine_chunks() for name in ("form", "flags"))
        self._firsts = [self._forms[row].as_py() for row in range(0, len(self._forms), self.PAGE)]
        self._packed = set(range(len(self._firsts)))

    def __missing__(self, form: str) -> int:
        page = bisect.bisect(self._firsts, form) - 1
        if page not in self._packed:
            return 0
        self._packed.remove(page)
        rows = slice(page * self.PAGE, (page + 1) * self.PAGE)
        self.update(zip(self._forms[rows].to_pylist(), self._flags[rows].to_pylist(), strict=True))
        return self.get(form, 0)


class _Analysis(NamedTuple):
    category: str
    lemma: str
    tags: str


_IN_PHRASE = "part of a phrase"
_CONTRACTIONS = ("au", "aux", "auquel", "auxquels", "auxquelles", "duquel", "desquels", "desquelles")
_REFORMED = str.maketrans("îû", "iu")
"""The 1990 spelling: `traine`, `gouter`."""
_TENSES = {
    "P": Can.PRESENT,
    "I": Can.IMPERFECT,
    "J": Can.SIMPLE_PAST,
    "F": Can.FUTURE,
    "C": Can.CONDITIONAL,
    "S": Can.SUBJUNCTIVE,
    "T": Can.PAST_SUBJUNCTIVE,
    "Y": Can.IMPERATIVE,
    "W": Can.INFINITIVE,
    "K": Can.PAST_PARTICIPLE,
    "G": Can.PRESENT_PARTICIPLE,
}
_PERSONS = {"3s": Can.THIRD_SINGULAR, "1p": Can.FIRST_PLURAL, "2p": Can.SECOND_PLURAL, "3p": Can.THIRD_PLURAL}
_CATEGORIES = {
    "nc": Can.NOUN,
    "np": Can.PROPER_NOUN,
    "adj": Can.ADJECTIVE,
    "adv": Can.ADVERB,
    "advneg": Can.ADVERB,
    "prep": Can.PREPOSITION,
} | dict.fromkeys(["det", "pro", "cln", "cla", "cld", "coo", "csu", "prel", "pri"], Can.FUNCTION_WORD)
_AUXILIARIES = {"être": Can.BE, "avoir": Can.HAVE}
# These hide their homographs: `étaient` is never taken for a form of `étayer`, nor `allions` of `allier`.
_COMMON_VERBS = {"être", "avoir", "aller", "faire", "dire", "pouvoir", "vouloir", "savoir", "falloir", "venir"}


@functools.cache
def _verb_flags(tags: str) -> int:
    tenses = [flag for letter, flag in _TENSES.items() if letter in tags]
    persons = [flag for person, flag in _PERSONS.items() if person in tags]
    return sum(map(int, tenses + persons))


def _group(lemma: str, analyses: dict[str, list[_Analysis]]) -> Can:
    if lemma.endswith("er") and lemma != "aller":
        return Can.FIRST_GROUP
    issant = analyses.get(lemma.removesuffix("r") + "ssant", [])
    return Can.SECOND_GROUP if _Analysis("v", lemma, "G") in issant else Can.THIRD_GROUP


def _is_word(form: str, found: list[_Analysis]) -> bool:
    """Not a name, nor a symbol: the Lefff conjugates `=`."""
    return any(map(str.isalpha, form)) and any(one.category != "np" for one in found)


def _lexical(found: list[_Analysis]) -> list[_Analysis]:
    """The Lefff lists each participle a second time, as an adjective."""
    return [one for one in found if not (one.category == "adj" and one.tags.startswith(("K", "G")))]


def _flags(found: list[_Analysis], analyses: dict[str, list[_Analysis]]) -> int:
    flags = int(Can.KNOWN)
    for one in _lexical(found):
        flags |= int(_CATEGORIES.get(one.category, 0))
    verbs = [one for one in found if one.category == "v" and one.tags]
    verbs = [one for one in verbs if one.lemma in _COMMON_VERBS] or verbs
    for one in verbs:
        flags |= _verb_flags(one.tags) | int(_AUXILIARIES.get(one.lemma, 0))
    in_present = [one for one in verbs if "P" in one.tags]
    return flags | int(max((_group(one.lemma, analyses) for one in in_present or verbs), default=0))


def _edits(form: str, found: list[_Analysis]) -> str:
    edits = set()
    for one in _lexical(found):
        if one.category not in ("np", "auxAvoir", "auxEtre", _IN_PHRASE):
            lemma = one.lemma if one.category in ("v", "nc", "adj") and "|" not in one.lemma else form
            kept = len(commonprefix([form, lemma]))  # noqa: RUF071 (letters, not paths)
            edits.add(f"{'v' if one.category == 'v' else 'n'}:{len(form) - kept}:{lemma[kept:]}")
    return "|".join(sorted(edits)) or "n:0:"
