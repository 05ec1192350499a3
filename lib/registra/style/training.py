"""The two training recipes, as jobs for the launcher."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from registra.learning.devices import autocast
from registra.learning.job import Job
from registra.style.cues.tuning import ShippedStart
from registra.style.edits import EDITS, edited_pairs
from registra.style.encoder import StyleEncoder, embed_rows
from registra.style.losses import edit_loss, in_batch_loss, margin_loss
from registra.style.network import Parts, StyleNetwork, TokenBag
from registra.style.options import FROM_SHIPPED, SCRATCH, StyleOptions, TripletOptions
from registra.style.scratch import scratch_network
from registra.style.tokens import learn_tokenizer, tokenise
from registra.style.verification import Triplet, verify

WARM_UP = 0.1
GROUP = 4
"""The texts of one author that enter a batch together."""
MIN_STEPS = 100
"""Batches shrink until a small corpus gives this many an epoch."""
EDITED_PAIRS = 5000
"""The pairs made with each edit."""
TOKENIZER_TEXTS = 30_000


class Start:
    """The encoder that training starts from. It is small enough to send to workers, which build it themselves."""

    def __init__(self, name: str, options: StyleOptions, texts: list[str], languages: list[str | None]) -> None:
        self.name, self.layers, self.max_tokens = name, options.layers, options.max_tokens
        if name == SCRATCH:
            sample = [text[:2000] for text in Random(0).sample(texts, min(len(texts), TOKENIZER_TEXTS))]
            marked = [pair[0] for edit in EDITS for pair in edited_pairs(edit, texts, languages, 500, 0)]
            self.tokenizer, self.is_bag = learn_tokenizer(sample + marked), True
            self.tokenizer.enable_truncation(self.max_tokens)
        else:
            parts = self.parts()
            self.tokenizer, self.is_bag = parts.tokenizer, isinstance(parts.network.trunk, TokenBag)

    def __repr__(self) -> str:
        return self.name

    def parts(self) -> Parts:
        if self.name == SCRATCH:
            return Parts(scratch_network(self.tokenizer).eval(), self.tokenizer)
        from registra.style.folders import read_parts

        return read_parts(self.name, self.layers, self.max_tokens)

    def rows(self, texts: Sequence[str]) -> list[np.ndarray]:
        return tokenise(self.tokenizer, texts)

    def network(self) -> StyleNetwork:
        return self.parts().network

    def untuned(self, seed: int, device: str) -> StyleEncoder:
        torch.manual_seed(seed)
        return StyleEncoder(self.parts(), device)

    def tuned(self, network: StyleNetwork, device: str) -> StyleEncoder:
        return StyleEncoder(replace(self.parts(), network=network), device)


AnyStart = Start | ShippedStart


def start_from(name: str, options: StyleOptions, texts: list[str], languages: list[str | None]) -> AnyStart:
    return ShippedStart(texts) if name == FROM_SHIPPED else Start(name, options, texts, languages)


@dataclass
class StyleJob(Job):
    start: AnyStart
    options: StyleOptions
    seed: int
    dev: Sequence[Triplet] = field(repr=False)

    def __post_init__(self) -> None:
        self.epochs, self.max_gradient_norm = self.options.epochs, 1.0

    def describe(self) -> Mapping[str, Any]:
        return {"job": repr(replace(self, options=self.options.model_copy(update={"device": "auto"})))}

    def network(self) -> StyleNetwork:
        return self.start.network()

    def optimizer(self, network: StyleNetwork) -> torch.optim.Optimizer:
        rate = self.options.learning_rate or (5e-3 if self.start.is_bag else 5e-5)
        return torch.optim.AdamW(network.parameters(), rate, eps=1e-8, weight_decay=0.01, fused=True)

    def learning_rate_factor(self, progress: float) -> float:
        return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))

    def evaluate(self, network: StyleNetwork, device: str) -> Mapping[str, float]:
        with self._precision(device):
            scores = verify(lambda texts: embed_rows(network, self.start.rows(texts)), self.dev)
        return {"dev_accuracy": scores["accuracy"]}

    def _precision(self, device: str) -> AbstractContextManager[Any]:
        """A bag's products are too small to gain from bf16."""
        return nullcontext() if self.start.is_bag else autocast(device)


@dataclass
class TripletJob(StyleJob):
    """The thesis's recipe: a few triplets a step, in float32. Its rows are `anchor`, `match` and `mismatch`."""

    loss_name: str
    margin: float
    best_by = "dev_accuracy"

    def prepare(self, rows: pa.Table) -> list[list[np.ndarray]]:
        return [self.start.rows(rows[role].to_pylist()) for role in ("anchor", "match", "mismatch")]

    def batches(self, prepared: list[list[np.ndarray]], random: np.random.Generator) -> list[np.ndarray]:
        order, size = random.permutation(len(prepared[0])), self.options.batch_triplets
        return [order[start : start + size] for start in range(0, len(order), size)]

    def loss(
        self, network: StyleNetwork, prepared: list[list[np.ndarray]], batch: np.ndarray, device: str
    ) -> torch.Tensor:
        anchor, match, mismatch = network([role[row] for role in prepared for row in batch]).chunk(3)
        return margin_loss(self.loss_name, anchor, match, mismatch, self.margin)


@dataclass(frozen=True)
class AuthorTexts:
    tokens: list[np.ndarray]
    authors: np.ndarray
    """Each text's author, as a number. An author's texts lie together."""
    threads: np.ndarray
    """Each text's thread, as the number of its first text."""
    members: dict[int, list[int]]
    """The texts of each thread."""
    edited: list[tuple[list[np.ndarray], list[np.ndarray]]]
    """For each edit, its marked sentences and their standard twins."""


@dataclass(frozen=True)
class AuthorBatch:
    texts: np.ndarray
    pairs: list[np.ndarray]


@dataclass
class AuthorJob(StyleJob):
    """The default recipe: many authors a step, each the others' mismatch, beside pairs that differ only in style.

    Its rows come from `by_author`."""

    triplets: TripletOptions

    def prepare(self, rows: pa.Table) -> AuthorTexts:
        texts, threads, languages = (pc.list_flatten(rows[name]).to_pylist() for name in _BY_AUTHOR)
        first: dict[str, int] = {}
        numbers = [text if thread is None else first.setdefault(thread, text) for text, thread in enumerate(threads)]
        members = defaultdict(list)
        for text, thread in enumerate(numbers):
            members[thread].append(text)
        edits = EDITS if self.options.edit_weight else ()
        edited = [edited_pairs(edit, texts, languages, EDITED_PAIRS, self.seed) for edit in edits]
        cut = self.start.rows
        return AuthorTexts(
            cut(texts),
            np.repeat(np.arange(len(rows)), pc.list_value_length(rows["text"]).to_numpy()),
            np.array(numbers),
            members,
            # A handful of sentences would only be learned by heart.
            [(cut([one for one, _ in pairs]), cut([one for _, one in pairs])) for pairs in edited if len(pairs) >= 20],
        )

    def batches(self, prepared: AuthorTexts, random: np.random.Generator) -> list[AuthorBatch]:
        groups = self._groups(prepared, random)
        if not groups:
            return []
        ends = np.cumsum([sum(len(prepared.tokens[text]) for text in group) for group in groups])
        budget = self.options.batch_tokens or (65_536 if self.start.is_bag else 16_384)
        # The edited sentences take about a fifth of a batch.
        budget = min(int(budget * (0.8 if prepared.edited else 1)), max(ends[-1] // MIN_STEPS, 1024))
        cuts = np.unique([0, *np.searchsorted(ends, np.arange(budget, ends[-1], budget), "right"), len(groups)])
        pairs = int(np.clip(budget // 1600, 4, 20))
        return [
            AuthorBatch(
                np.unique(np.concatenate(groups[start:end])),
                [random.choice(len(marked), pairs, replace=False) for marked, _ in prepared.edited],
            )
            for start, end in pairwise(cuts)
        ]

    def loss(self, network: StyleNetwork, prepared: AuthorTexts, batch: AuthorBatch, device: str) -> torch.Tensor:
        rows = [prepared.tokens[text] for text in batch.texts]
        for sides, chosen in zip(prepared.edited, batch.pairs, strict=True):
            rows += [side[pair] for side in sides for pair in chosen]
        with self._precision(device):
            vectors = network(rows)
        threads = prepared.threads[batch.texts] if self.triplets.across_threads else batch.texts
        labels = torch.from_numpy(np.stack([prepared.authors[batch.texts], threads])).to(device)
        loss = in_batch_loss(vectors[: len(batch.texts)], *labels)
        if batch.pairs:
            edited = vectors[len(batch.texts) :].view(len(batch.pairs), 2, -1, network.dimensions)
            loss = loss + self.options.edit_weight * edit_loss(edited)
        return loss

    def _groups(self, prepared: AuthorTexts, random: np.random.Generator) -> list[list[int]]:
        """Each author's texts in random groups, each with a text from the thread of its first."""
        authors = prepared.authors
        shuffled = np.lexsort((random.random(len(authors)), authors))
        groups = []
        for own in np.split(shuffled, np.flatnonzero(np.diff(authors)) + 1):
            for start in range(0, len(own) - 1, GROUP):
                group = own[start : start + GROUP].tolist()
                if self.triplets.mismatches == "thread":
                    thread = prepared.members[prepared.threads[group[0]]]
                    neighbour = thread[random.integers(len(thread))]
                    group += [neighbour] if authors[neighbour] != authors[group[0]] else []
                groups.append(group)
        return [groups[group] for group in random.permutation(len(groups))]


_BY_AUTHOR = ("text", "thread_id", "language")


def by_author(texts: pa.Table) -> pa.Table:
    """One row per author, so that an author's texts reach the same worker."""
    grouped = texts.group_by("author", use_threads=False).aggregate([(name, "list") for name in _BY_AUTHOR])
    return pa.table({name: grouped[f"{name}_list"] for name in _BY_AUTHOR})
