"""From a labelled review sheet into the seed's training part."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from registra.errors import RegistraError
from registra.formality.examples import COLUMNS, Example, class_of, digest
from registra.formality.inputs import plain
from registra.formality.seed import read_seed
from registra.formality.teaching import KnownTexts
from registra.learning.task import UNDETERMINED
from registra.outputs import check_place
from registra.pipelines.analysis.review.rewrite import require_rewritable, rewrite_seed
from registra.sources.rows import read_rows
from registra.text.sheets import unguarded

log = logging.getLogger(__name__)

_PASSAGE_ID = re.compile(r"\w+-p\d+")


def apply_sheet(sheet: str, seed_file: str, split_seed: int) -> dict[str, Any]:
    """Rows are matched by their text, so their order and their ids do not matter."""
    require_rewritable(seed_file)
    check_place(seed_file, [sheet])
    seed = {plain(example.text): example for example in read_seed(seed_file, split_seed)}
    held_out = KnownTexts(example.text for example in seed.values() if example.split != "train")
    by_id = {example.id: example for example in seed.values()}

    counts = Counter(added=0, relabelled=0, unchanged=0, held_out=0)
    for key, answer in _answers(sheet, {example.label for example in seed.values()}).items():
        known = seed.get(key)
        if known and known.label == answer.label:
            counts["unchanged"] += 1
        elif known.split != "train" if known else answer.text in held_out:
            log.warning("%s, line %d: left out, since dev or test has this text or a part of it", sheet, answer.line)
            counts["held_out"] += 1
        elif known:
            seed[key] = replace(known, label=answer.label)
            counts["relabelled"] += 1
        elif by_id.setdefault(answer.id, answer) is answer:
            seed[key] = answer
            counts["added"] += 1
        else:
            raise RegistraError(
                f"{sheet}, line {answer.line}: another text has the id {answer.id}: "
                "restore this one, or clear its id to add it as a new text"
            )
    if counts["added"] or counts["relabelled"]:
        _require_training_texts(sheet, seed)
        rewrite_seed(seed_file, seed)
    return {"seed": seed_file, **counts, "texts": len(seed)}


def _answers(sheet: str, labels: Set[str]) -> dict[str, Example]:
    answers: dict[str, Example] = {}
    for row in read_rows(sheet, COLUMNS, required=["text", "label"]):
        if not row["label"]:
            continue
        where, text, label = f"{sheet}, line {row.line}", unguarded(row["text"] or ""), class_of(row["label"])
        if not text or re.fullmatch(r"#[A-Z/0]+[?!]|#N/A|Err:\d+", text):
            raise RegistraError(f"{where}: the text is {text or 'missing'}: restore it, or delete the row")
        if label not in {*labels, UNDETERMINED}:
            choices = ", ".join(sorted(labels - {UNDETERMINED}))
            raise RegistraError(f"{where}: the seed has no label {row['label']!r}: write {choices} or none")
        name = (row["id"] or "").lower()
        name = name if _PASSAGE_ID.fullmatch(name) else f"review-{digest(plain(text))[:16]}"
        first = answers.setdefault(plain(text), Example(name, text, label, "train", row.line))
        if first.label != label:
            raise RegistraError(f"{where}: line {first.line} has this text with another label: keep one")
    if not answers:
        raise RegistraError(f"{sheet} has no label yet: fill in its `label` column, and save it")
    return answers


def _require_training_texts(sheet: str, seed: Mapping[str, Example]) -> None:
    trained = {example.label for example in seed.values() if example.split == "train"}
    if lost := {example.label for example in seed.values()} - trained - {UNDETERMINED}:
        raise RegistraError(f"{sheet} would leave no text in train with the label {min(lost)!r}: add one, or keep one")
