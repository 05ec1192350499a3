"""`train NAME`: a classifier for a file's own labels. It needs neither Spark nor torch."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from registra.errors import RegistraError
from registra.lake.dev_sets import dev_texts, fix_dev_set
from registra.learning.examples import Example, as_table, lineage, note_learned, without
from registra.learning.method import method_of
from registra.learning.model import Classifier, check_model_folder
from registra.learning.task import Answer, Task
from registra.pipelines.training.evaluate import counts_of, record_scores, rounded
from registra.pipelines.training.fitting import learner_for, options_for, task_for
from registra.pipelines.training.keeping import register_model, saved, tracked_in_lake, write_model
from registra.settings import Settings

log = logging.getLogger(__name__)


def train_task(
    name: str, paths: Sequence[str], dev: Sequence[str], answer: Answer | None, output: Path | None, settings: Settings
) -> dict[str, Any]:
    """The kept model learns from every text but those of `test`, of `dev` files and of the lake's dev set."""
    if output:
        check_model_folder(output, [*paths, *dev])
    task = task_for(name, paths, answer, settings)
    method = method_of(task)
    examples = method.split(method.read(paths), settings.seed)
    set_aside = method.read(dev, "dev") if dev else []
    tested = [each for each in examples if each.split == "test"]
    held_out = set_aside or tested or [each for each in examples if each.split == "dev"]
    if not held_out:
        raise RegistraError(f"{paths[0]} has too few texts of each label to hold any out: add texts, or give --dev")
    learned = without(examples, [each.text for each in set_aside + tested])

    # The score comes from a model that has not seen the held-out texts, whether or not it is the one to keep.
    unseen = without(learned, [each.text for each in held_out])
    model = _fit(task, unseen, settings)
    method.check_labels(held_out, model.classes)
    measured_on = as_table(held_out, settings.language)
    scores = method.scores(model, measured_on)

    parameters = {"files": list(paths), "answer": task.answer, "seed": settings.seed}
    parameters[method.section] = options_for(task, settings).model_dump()
    with tracked_in_lake(f"train {task.name}", settings, parameters) as tracked:
        if tracked:
            learned = without(learned, dev_texts(tracked.job.lake, task.name) or [each.text for each in held_out])
        if learned != unseen:
            model = _fit(task, learned, settings)
        with saved(model, settings) as stored:
            note_learned(stored.folder, learned)
            if output:
                write_model(stored, output)
            if tracked:
                fix_dev_set(tracked.job.lake, task.name, measured_on)
                tracked.run.log_table(lineage(method.table(learned)), "trained_on")
                register_model(*tracked, stored, scores)
                record_scores(tracked, f"train {task.name}", stored, measured_on, scores)
    if not (output or settings.lake):
        log.warning("the model is not kept: give --output DIR, --lake or both")
    kept = {"task": task.name, "answer": task.answer, "model": output, "model_version": stored.version}
    return kept | counts_of(learned) | {"held_out": {"texts": len(held_out), **rounded(scores)}}


def _fit(task: Task, examples: Sequence[Example], settings: Settings) -> Classifier:
    if not examples:
        raise RegistraError(f"no text is left to learn {task.name} from: all are in the test or dev set")
    rows = method_of(task).table(examples)
    return learner_for(task, settings)(rows, rows[:0], settings.seed)
