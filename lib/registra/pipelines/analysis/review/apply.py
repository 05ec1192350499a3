"""From a labelled review sheet into the seed's training part."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from registra.errors import RegistraError
from registra.learning.examples import Example, to_example
from registra.learning.method import Method, method_of
from registra.learning.task import UNDETERMINED
from registra.learning.teaching import KnownTexts
from registra.outputs import check_place
from registra.pipelines.analysis.review.rewrite import require_rewritable, rewrite_seed
from registra.pipelines.training.fitting import task_for
from registra.settings import Settings
from registra.sources.rows import read_rows
from registra.text.plain import plain, text_key
from registra.text.sheets import unguarded

log = logging.getLogger(__name__)

_PASSAGE_ID = re.compile(r"\w+-p\d+")


def apply_sheet(settings: Settings, name: str, sheet: str, seed_file: str) -> dict[str, Any]:
    """Rows are matched by their text, so their order and their ids do not matter."""
    require_rewritable(seed_file)
    check_place(seed_file, [sheet])
    method = method_of(task_for(name, [seed_file], None, settings))
    seed = {plain(example.text): example for example in method.read_seed(seed_file, settings.seed)}
    held_out = KnownTexts(example.text for example in seed.values() if example.split != "train")
    by_id = {example.id: example for example in seed.values()}

    answers = _answers(sheet, method, {label for example in seed.values() for label in example.labels})
    counts, changed = Counter(added=0, relabelled=0, unchanged=0, held_out=0), set()
    for key, answer in answers.items():
        known = seed.get(key)
        if known and known.answer == answer.answer:
            counts["unchanged"] += 1
        elif known.split != "train" if known else answer.text in held_out:
            log.warning("%s, line %d: left out, since dev or test has this text or a part of it", sheet, answer.line)
            counts["held_out"] += 1
        elif known:
            seed[key] = replace(known, labels=answer.labels, score=answer.score)
            changed.add(key)
            counts["relabelled"] += 1
        elif by_id.setdefault(answer.id, answer) is answer:
            seed[key] = answer
            changed.add(key)
            counts["added"] += 1
        else:
            raise RegistraError(
                f"{sheet}, line {answer.line}: another text has the id {answer.id}: "
                "restore this one, or clear its id to add it as a new text"
            )
    if changed:
        _require_training_texts(sheet, seed)
        rewrite_seed(seed_file, method, seed, changed)
    return {"seed": seed_file, **counts, "texts": len(seed)}


def _answers(sheet: str, method: Method, labels: Set[str]) -> dict[str, Example]:
    columns = {name: method.columns[name] for name in ("text", "label", "id")}
    rows = [row for row in read_rows(sheet, columns, required=["text", "label"]) if row["label"]]
    parse = method.parser([str(row["label"]) for row in rows], known=sorted(labels))
    answers: dict[str, Example] = {}
    for row in rows:
        where, text = f"{sheet}, line {row.line}", unguarded(row["text"] or "")
        if not text or re.fullmatch(r"#[A-Z/0]+[?!]|#N/A|Err:\d+", text):
            raise RegistraError(f"{where}: the text is {text or 'missing'}: restore it, or delete the row")
        if not (answer := to_example(sheet, row, parse)):
            continue
        if unknown := set(answer.labels) - {*labels, UNDETERMINED}:
            choices = ", ".join(sorted(labels - {UNDETERMINED}))
            or_none = f" or {method.no_class}" if method.no_class else ""
            raise RegistraError(f"{where}: the seed has no label {min(unknown)!r}: write {choices}{or_none}")
        name = answer.id.lower() if _PASSAGE_ID.fullmatch(answer.id.lower()) else f"review-{text_key(text)}"
        first = answers.setdefault(plain(text), replace(answer, id=name, text=text, split="train"))
        if first.answer != answer.answer:
            raise RegistraError(f"{where}: line {first.line} has this text with another label: keep one")
    if not answers:
        raise RegistraError(f"{sheet} has no label yet: fill in its `label` column, and save it")
    return answers


def _require_training_texts(sheet: str, seed: Mapping[str, Example]) -> None:
    trained = {label for example in seed.values() if example.split == "train" for label in example.labels}
    if lost := {label for example in seed.values() for label in example.labels} - trained - {UNDETERMINED}:
        raise RegistraError(f"{sheet} would leave no text in train with the label {min(lost)!r}: add one, or keep one")
