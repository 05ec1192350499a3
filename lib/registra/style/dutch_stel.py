"""Dutch STEL's sentence pairs: selected from a corpus by the thesis's rules and rewritten, or read from pair files."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash

from registra.errors import RegistraError
from registra.outputs import whole_text
from registra.sources.rows import read_rows
from registra.style.edits import expand_contractions, sentences, words
from registra.style.normalise import normalise
from registra.style.stel import task_name
from registra.text.sheets import sheet_cell, unguarded

TASKS = ("capitalisation", "punctuation", "contraction", "formality", "simplicity")
PAIR_COLUMNS = {
    "formality": {"marked": ["informal", "informeel"], "standard": ["formal", "formeel"]},
    "simplicity": {"marked": ["complex", "moeilijk"], "standard": ["simple", "simpel", "eenvoudig"]},
}


class StelPair(NamedTuple):
    task: str
    marked: str
    standard: str
    doc_id: str | None = None
    author: str | None = None


Corpus = Callable[[], Iterable[tuple[str, str, str | None]]]
"""Streams Dutch texts with their ids and authors, as often as it is called."""


def select_pairs(corpus: Corpus, limit: int, seed: int = 0) -> list[StelPair]:
    """At most `limit` pairs each for capitalisation, punctuation and contraction, whatever the corpus's order."""
    found: dict[str, dict[str, tuple[str, str | None]]] = defaultdict(dict)
    for text, doc_id, author in corpus():
        # Twitter ends a cut sentence with an ellipsis.
        for sentence in sentences(normalise(text)):
            for task in _tasks_of(sentence) if not sentence.endswith("…") else ():
                if sentence not in found[task] or doc_id < found[task][sentence][0]:
                    found[task][sentence] = doc_id, author

    def chosen(task: str) -> list[str]:
        return sorted(found[task], key=lambda sentence: xxhash.xxh64_digest(sentence.encode(), seed))[:limit]

    usual = _usual_case(corpus, {word.lower() for sentence in chosen("capitalisation") for word in words(sentence)})
    rewrites: dict[str, Callable[[str], str]] = {
        "capitalisation": lambda sentence: _standard_case(sentence, usual),
        "punctuation": lambda sentence: re.sub(r"(\?)!+|\s*!+(\??)", lambda end: end[1] or end[2] or ".", sentence),
        "contraction": expand_contractions,
    }
    pairs = (StelPair(task, one, rewrites[task](one), *found[task][one]) for task in rewrites for one in chosen(task))
    return [pair for pair in pairs if pair.marked != pair.standard]


def read_pairs(path: str | Path, task: str) -> list[StelPair]:
    """Rows with a blank side, or the same sentence twice, are no pairs."""
    rows = read_rows(path, PAIR_COLUMNS[task], required=("marked", "standard"))
    sides = dict.fromkeys((row["marked"], row["standard"]) for row in rows)
    pairs = [
        StelPair(task, marked, standard) for marked, standard in sides if marked and standard and marked != standard
    ]
    if not pairs:
        raise RegistraError(f"{path} has no row with two different sentences: give one pair a row")
    return pairs


def write_review(path: Path, pairs: Sequence[StelPair]) -> None:
    """A sheet to correct or strike pairs in."""
    with whole_text(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow([*StelPair._fields, "keep"])
        for pair in pairs:
            writer.writerow([*(cell and sheet_cell(cell) for cell in pair), "yes"])


def read_review(path: str | Path) -> list[StelPair]:
    pairs = []
    for row in read_rows(path, {name: [name] for name in (*StelPair._fields, "keep")}, StelPair._fields[:3]):
        task, marked, standard, *source = (unguarded(row[name] or "") or None for name in StelPair._fields)
        keep = (row["keep"] or "yes").lower()
        if keep in ("no", "n", "nee", "false", "0"):
            continue
        if keep not in ("yes", "y", "ja", "true", "1"):
            raise RegistraError(f"{path}, line {row.line}: keep is {keep!r}: write yes or no")
        if not (task and re.fullmatch(r"[\w-]+", task_name(task)) and marked and standard and marked != standard):
            raise RegistraError(f"{path}, line {row.line}: a pair needs a one-word task and two different sentences")
        pairs.append(StelPair(task_name(task), marked, standard, *source))
    if not pairs:
        raise RegistraError(f"{path} keeps no pair: write yes under keep for at least two")
    return pairs


def _tasks_of(sentence: str) -> list[str]:
    """The thesis removed interjections and texts of a word or a few by hand; a count of words does so here."""
    found = words(sentence)
    letters, distinct = "".join(found), len({word.lower() for word in found if len(word) > 1})
    rules = {
        "capitalisation": distinct >= 3 and 2 * sum(map(str.isupper, letters)) >= len(letters),
        "punctuation": distinct >= 2 and "!!!" in sentence,
        "contraction": distinct >= 3 and expand_contractions(sentence) != sentence,
    }
    return [task for task, applies in rules.items() if applies]


def _usual_case(corpus: Corpus, wanted: set[str]) -> dict[str, str]:
    """How the corpus most often writes each word inside a sentence, which keeps names and acronyms right."""
    counts: Counter[str] = Counter()
    for text, _, _ in corpus() if wanted else ():
        counts.update(word for word in re.findall(r"(?<=[a-z,] )[^\W\d_]+", text) if word.lower() in wanted)
    return {word.lower(): word for word in sorted(counts, key=lambda word: (counts[word], word))}


def _standard_case(sentence: str, usual: Mapping[str, str]) -> str:
    def recase(word: re.Match[str]) -> str:
        return usual.get(word[0].lower(), word[0].lower()) if word[0].isupper() else word[0]

    # Dutch capitalises both letters of a leading ij.
    return re.sub(r"ij|\w", lambda first: first[0].upper(), re.sub(r"[^\W\d_]+", recase, sentence), count=1)
