"""Training a register model of any tier, into a folder or a lake."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from registra.errors import UsageError
from registra.lake.dev_sets import fix_dev_set
from registra.learning.model import Classifier, check_model_folder
from registra.pipelines.choosing import choose_model, load_here
from registra.pipelines.papers.register.teacher import taught_examples
from registra.pipelines.training.evaluate import record_scores, rounded
from registra.pipelines.training.keeping import Tracked, register_model, saved, tracked_in_lake, write_model
from registra.register.cascade import Cascade
from registra.register.corpora import read_corpus
from registra.register.decision import RegisterModel
from registra.register.evaluation import evaluate
from registra.register.examples import Examples
from registra.register.fast import FastModel
from registra.settings import Settings


@dataclass(frozen=True)
class Request:
    tier: str
    corpus: Sequence[str]
    teacher: str | None
    web: str | None
    fast: str
    accurate: str | None
    dev: Sequence[str]
    output: Path | None


def train_register(request: Request, settings: Settings) -> dict[str, Any]:
    if request.output:
        inputs = [*request.corpus, *request.dev, request.teacher, request.web, request.fast, request.accurate]
        check_model_folder(request.output, inputs)
    corpus = read_corpus(request.corpus) if request.corpus else None
    dev = read_corpus(request.dev, "dev") if request.dev else None
    examples = Examples.labelled(corpus, settings.registers.labels) if corpus and not request.teacher else None
    parameters = {**asdict(request), "registers": settings.registers.model_dump(), "seed": settings.seed}

    with tracked_in_lake("train register", settings, parameters) as tracked:
        if request.teacher:
            teacher = choose_model(request.teacher, "register", settings)
            examples = taught_examples(teacher, corpus, request.web, tracked.job if tracked else None, settings)
        if examples:
            model, metrics = _learn(request.tier, examples, tracked, settings)
        else:
            model, metrics = _assemble(request, settings), {}
        with saved(model, settings) as stored:
            if request.output:
                write_model(stored, request.output)
            scores = evaluate(model, dev) if dev else {}
            if tracked:
                tracked.run.log_metrics(metrics)
                register_model(*tracked, stored, metrics | ({"dev_f1": scores["mean"]["f1"]} if dev else {}))
            if tracked and dev:
                fix_dev_set(tracked.job.lake, "register", dev)
                record_scores(tracked, "train register", stored, dev, scores)
    measured = {"dev": rounded(scores)} if dev else {}
    return {"model_version": stored.version, "tier": request.tier, **metrics, **measured}


def _learn(
    tier: str, examples: Examples, tracked: Tracked | None, settings: Settings
) -> tuple[RegisterModel, dict[str, float]]:
    options = settings.registers
    _, held_out = examples.split(options.held_out)
    finished: list[bool] = []
    from registra.learning.devices import choose_device
    from registra.learning.launcher import Trained, train
    from registra.register.accurate_training import fit_accurate
    from registra.register.embeddings import load_embeddings
    from registra.register.fast_training import fit_fast

    def launch(training: Any, rows: pa.Table) -> Trained:
        if tracked:
            from registra.pipelines.launching import launch_tracked

            trained = launch_tracked(*tracked, training, rows, device)
        else:
            trained = train(training, rows, settings.training, device=device)
        finished.append(trained.finished)
        return trained

    device = str(choose_device(options.device))
    if tracked:
        tracked.run.log_table(examples.texts.drop_columns("text"), "trained_on")
    elif settings.training.workers:
        raise UsageError("training on executors needs a lake: give --lake, or set training.workers=0")
    if settings.training.workers:
        # A worker has its own working directory, and the GPU that Spark gives it.
        encoder = str(Path(options.encoder).resolve()) if Path(options.encoder).is_dir() else options.encoder
        options = options.model_copy(update={"encoder": encoder, "device": "auto"})
    fit = fit_accurate if tier == "accurate" else fit_fast
    fitted = fit(examples, load_embeddings(options.embeddings, examples.samples()), options, settings.seed, launch)
    counts = {"texts": len(examples.texts), "held_out_texts": len(held_out.texts)}
    return fitted.model, counts | {"held_out_f1": round(fitted.f1, 4), "finished": all(finished)}


def _assemble(request: Request, settings: Settings) -> RegisterModel:
    """The tiers that learn nothing: a ready classifier, and a cascade of two models."""

    def load(choice: str) -> Classifier:
        return load_here(choose_model(choice, "register", settings), settings)

    if not request.accurate:
        from registra.learning.devices import choose_device
        from registra.register.ready import ReadyModel

        options = settings.registers
        return ReadyModel.from_hub(options.classifier, options, str(choose_device(options.device)))
    if not isinstance(fast := load(request.fast), FastModel):
        raise UsageError(f"--fast takes a fast model, and {request.fast} is a {fast.kind} model")
    if not isinstance(accurate := load(request.accurate), RegisterModel):
        raise UsageError(f"--accurate takes a multi-label model, and {request.accurate} is a {accurate.kind} model")
    return Cascade(fast, accurate, settings.registers.cascade_share)
