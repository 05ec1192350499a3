"""Texts as one array of word ids, so that a question about a word is answered once and a pattern is array algebra."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from registra.formality.lexicon import Lexicon
from registra.formality.morphology import Can, Flags
from registra.formality.tokens import LONGEST_WORD, split

BREAK = "¶"
"""Stands before each text and for each line break; no pattern reaches across it."""
OPAQUE = "§"
"""Stands for a run of characters too long to be a word."""

_LOWER, _TITLE, _UPPER = range(3)
_KNOWN = int(Can.KNOWN)
_STRETCHED = re.compile(r"([^\W\d])\1\1+")
_WORD = r"-?[^\W_][^/@.]*"
T = TypeVar("T")
Answer = Callable[[list[str]], Iterable[Any]]


class Phrases:
    """A trie of token sequences, which all the positions of a batch walk together."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.words: dict[str, int] = {}
        edges: dict[int, int] = {}
        ends = []
        for phrase in phrases:
            state = 0
            for word in phrase.split(" "):
                state = edges.setdefault(state << 32 | self.words.setdefault(word, len(self.words) + 1), len(edges) + 1)
            ends.append(state)
        self.keys = np.array([*sorted(edges), np.iinfo(np.int64).max])
        self.targets = np.array([edges.get(key, 0) for key in self.keys.tolist()])
        self.final = np.isin(np.arange(len(edges) + 1), ends)
        self.first = np.array([edges.get(word, 0) for word in range(len(self.words) + 1)])

    def lengths(self, words: np.ndarray) -> np.ndarray:
        """The length of the longest phrase that starts at each position, unless it lies inside an earlier one."""
        lengths = np.zeros(len(words), np.int32)
        starts = np.flatnonzero((words[:-1] > 0) & (words[1:] > 0))
        states, length = self.first[words[starts]], 1
        starts, states = starts[states > 0], states[states > 0]
        while len(starts):
            keys = states << 32 | words.take(starts + length, mode="clip")
            edges = np.searchsorted(self.keys, keys)
            alive = self.keys[edges] == keys
            starts, states, length = starts[alive], self.targets[edges[alive]], length + 1
            lengths[starts[self.final[states]]] = length
        found = np.flatnonzero(lengths)
        ends = found + lengths[found]
        lengths[found[1:][ends[1:] <= np.maximum.accumulate(ends)[:-1]]] = 0
        return lengths


class Index:
    """A lexicon arranged for look-up."""

    def __init__(self, lexicon: Lexicon) -> None:
        lists = lexicon.weights()
        self.flags = Flags(lexicon.morphology)
        self.weights = lists
        self.listed = {form for forms in lists.values() for form in forms}
        self.phrases = {name: Phrases(form for form in forms if " " in form) for name, forms in lists.items()}

    def knows(self, word: str) -> bool:
        return self.flags[word] > 0 or word in self.listed

    def readings(self, word: str) -> int:
        return self.flags[word] or (_KNOWN if word in self.listed else 0)

    def standard(self, word: str) -> str:
        """The dictionary's spelling, without a closing quote or stretched letters (`pfff`, `coool`)."""
        if not (word.endswith("'") or _STRETCHED.search(word)):
            return word
        bare = word.rstrip("'")
        spellings = (word, bare, _STRETCHED.sub(r"\1", bare), _STRETCHED.sub(r"\1\1", bare))
        return next(filter(self.knows, spellings), word)


class Vocabulary(dict[str, bytes]):
    """Maps each space-delimited chunk seen so far to its tokens, packed as `id << 2 | case`."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.ids: dict[str, int] = {}
        self.words: list[str] = []
        self.standard: list[str] = []
        self.columns: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros(0, bool))

    def __missing__(self, chunk: str) -> bytes:
        packed = b"".join(map(self._pack, split(chunk)))
        if len(chunk) <= LONGEST_WORD:
            self[chunk] = packed
        return packed

    def _pack(self, token: str) -> bytes:
        word = token.lower()
        case = _LOWER if word[0] == token[0] else _UPPER if len(token) > 1 and token.isupper() else _TITLE
        return (self.id(word if len(word) <= LONGEST_WORD else OPAQUE) << 2 | case).to_bytes(4, "little")

    def id(self, word: str) -> int:
        found = self.ids.get(word)
        if found is None:
            found = self.ids[word] = len(self.words)
            self.words.append(word)
            self.standard.append(self.index.standard(word))
        return found

    def column(self, key: Hashable, answer: Answer, dtype: type, *, standard: bool = False) -> np.ndarray:
        """One answer per word id; only words that are new since the last call are asked about."""
        known = self.columns[key]
        if len(known) < len(self.words):
            new = (self.standard if standard else self.words)[len(known) :]
            known = self.columns[key] = np.concatenate([known, np.fromiter(answer(new), dtype, len(new))])
        return known


def shared(find: Callable[..., T]) -> Callable[..., T]:
    """Work a result out once per batch, however many features need it."""

    @functools.wraps(find)
    def remembered(tokens: "Tokens", *arguments: Hashable) -> T:
        if (find, arguments) not in tokens.results:
            tokens.results[find, arguments] = find(tokens, *arguments)
        result: T = tokens.results[find, arguments]
        return result

    return remembered


class Tokens:
    """Some texts end to end. Each question returns an array with one item per token."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        self.vocabulary, self.index = vocabulary, vocabulary.index
        self.results: dict[Hashable, Any] = {}
        packed = [b"".join(map(vocabulary.__getitem__, _chunks(text))) for text in (*texts, "")]
        codes = np.frombuffer(b"".join(packed), "<u4")
        self.starts = np.cumsum([0, *map(len, packed[:-2])]) // 4
        self.ids = (codes >> 2).astype(np.intp)
        self.capitalised, self.title_case = (codes & 3) != _LOWER, (codes & 3) == _TITLE
        readings = functools.partial(map, self.index.readings)
        self.flags = vocabulary.column(Can, readings, np.int32, standard=True).take(self.ids)

    def look_up(self, table: dict[str, Any], dtype: type) -> np.ndarray:
        """The table's value for each token's standard spelling, or 0."""

        def values(words: list[str]) -> Iterable[Any]:
            return map(table.get, words, itertools.repeat(0))

        return self.vocabulary.column(id(table), values, dtype, standard=True).take(self.ids)

    @shared
    def can(self, readings: Can) -> np.ndarray:
        return (self.flags & int(readings)) != 0

    @shared
    def among(self, words: str) -> np.ndarray:
        """Whether each token is one of these words, given between spaces."""
        ids = self.vocabulary.ids
        table = np.zeros(len(ids), bool)
        table[[ids[word] for word in words.split() if word in ids]] = True
        return table.take(self.ids)

    @shared
    def spelled(self, pattern: str) -> np.ndarray:
        """Whether the whole token, in lower case, matches a regular expression."""
        match = re.compile(pattern).fullmatch
        return self.vocabulary.column(pattern, lambda words: map(bool, map(match, words)), bool).take(self.ids)

    @shared
    def where(self, part: str, test: Callable[[str, Index], bool]) -> np.ndarray:
        """Whether each token holds `part` and passes a test that needs the lexicon."""

        def passes(words: list[str]) -> Iterable[bool]:
            return [part in word and test(word, self.index) for word in words]

        return self.vocabulary.column(test, passes, bool).take(self.ids)

    def weight(self, name: str) -> np.ndarray:
        """Each token's weight in one of the lexicon's lists."""
        return self.look_up(self.index.weights[name], np.float32)

    @shared
    def phrase_lengths(self, name: str) -> np.ndarray:
        phrases = self.index.phrases[name]
        return phrases.lengths(self.look_up(phrases.words, np.int32))

    def is_word(self) -> np.ndarray:
        """Words, clitics and numbers; not punctuation or addresses."""
        return self.spelled(_WORD)

    def quote(self, start: int, length: int) -> str:
        words = [self.vocabulary.words[word] for word in self.ids[start : start + length]]
        return re.sub(r"(?<=') | (?=-\w)", "", " ".join(words).split(BREAK)[0]).strip()

    def per_text(self, values: np.ndarray) -> np.ndarray:
        """The sum over each text."""
        return np.add.reduceat(values, self.starts, dtype=np.int32 if values.dtype == bool else np.float64)


def after(marks: np.ndarray, over: np.ndarray | None = None, reach: int = 3) -> np.ndarray:
    """Whether a token follows a marked one, with at most `reach` tokens between them, all of them in `over`."""
    found = np.zeros(len(marks), bool)
    found[1:] = marks[:-1]
    if over is not None:
        for _ in range(reach):
            found[1:] |= found[:-1] & over[:-1]
    return found


def before(marks: np.ndarray, over: np.ndarray | None = None, reach: int = 3) -> np.ndarray:
    """The mirror of `after`."""
    found = np.zeros(len(marks), bool)
    found[:-1] = marks[1:]
    if over is not None:
        for _ in range(reach):
            found[:-1] |= found[1:] & over[1:]
    return found


def _chunks(text: str) -> list[str]:
    # Setting the commonest punctuation apart changes no token, and halves the number of distinct chunks.
    return f"{BREAK} {text}".replace("\n", f" {BREAK} ").replace(", ", " , ").replace(". ", " . ").split()
