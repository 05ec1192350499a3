"""Queries that combine entries of the strict lexicons at random (Lecorvé et al., section 4)."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from registra.errors import UsageError

MIN_ENTRIES, MAX_ENTRIES = 2, 6
# Brave takes 400 characters and 50 words. Half of that is left for the sites to exclude.
MAX_CHARACTERS, MAX_WORDS = 200, 25
# This many useless draws in a row mean that the lexicon has no more combinations to give.
MAX_MISSES = 1000
# Search engines read other characters, and a leading hyphen, as operators.
_SEARCHABLE = re.compile(r"\w[\w '-]*")


@dataclass(frozen=True)
class Query:
    text: str
    register: str


def draw_queries(lexicons: Mapping[str, Iterable[str]], count: int, seed: int) -> list[Query]:
    """`count` queries for each register, in turns: a run that stops early has as many of each."""
    drawn = {register: list(islice(_draw(register, entries, seed), count)) for register, entries in lexicons.items()}
    for register, queries in drawn.items():
        if len(queries) < count:
            raise UsageError(
                f"the strict {register} lexicon gives only {len(queries)} different queries: "
                f"lower search.queries from {count}, or build a larger lexicon"
            )
    return [query for turn in zip(*drawn.values(), strict=True) for query in turn]


def _draw(register: str, entries: Iterable[str], seed: int) -> Iterator[Query]:
    usable = sorted(filter(_SEARCHABLE.fullmatch, {entry.replace("’", "'") for entry in entries}))
    chance = random.Random(f"{seed} {register}")
    seen: set[frozenset[str]] = set()
    misses = 0
    while len(usable) >= MIN_ENTRIES and misses < MAX_MISSES:
        chosen = chance.sample(usable, chance.randint(MIN_ENTRIES, min(MAX_ENTRIES, len(usable))))
        text = " ".join(f'"{entry}"' if " " in entry else entry for entry in chosen)
        if frozenset(chosen) in seen or len(text) > MAX_CHARACTERS or len(text.split()) > MAX_WORDS:
            misses += 1
            continue
        seen.add(frozenset(chosen))
        misses = 0
        yield Query(text, register)
