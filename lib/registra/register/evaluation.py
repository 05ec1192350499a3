"""How well a model gives the registers of labelled texts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import pyarrow as pa

from registra.errors import UsageError
from registra.learning.metrics import Scores, f1, indicator, micro_scores
from registra.learning.model import Classifier, Prediction
from registra.register.cascade import Cascade
from registra.register.scheme import LABELS, MAIN

# A language with fewer texts is too noisy to weigh as much as the others, and is often a misidentified one.
_LEAST_TEXTS = 30
_CASCADE_SHARES = (0, 0.1, 0.2, 0.33, 0.4, 0.5, 0.75, 1)


def evaluate(model: Classifier, corpus: pa.Table) -> dict[str, Scores]:
    """Scores by language, their `mean`, and the F1 of each label over all texts as `labels`."""
    return score(model.classify(corpus), corpus)


def with_curve(model: Classifier, corpus: pa.Table) -> dict[str, Any]:
    """A cascade's scores, and its F1 as more texts go to the accurate model."""
    if not isinstance(model, Cascade):
        raise UsageError(f"--curve is for a cascade, and this is a {model.kind} model")
    (_, own), *others = model.at_shares(corpus, (model.share, *_CASCADE_SHARES))
    points = [
        {"cascade_share": share, "sent": round(sent.mean(), 4), "f1": round(score(answers, corpus)["mean"]["f1"], 4)}
        for share, (sent, answers) in zip(_CASCADE_SHARES, others, strict=True)
    ]
    return {**score(own, corpus), "curve": points}


def score(predictions: Sequence[Prediction], corpus: pa.Table) -> dict[str, Scores]:
    """An undetermined text counts as one whose registers were all missed."""
    languages, labelled = corpus["language"].to_pylist(), corpus["labels"].to_pylist()
    sizes, groups = Counter(languages), defaultdict(list)
    for row, code in enumerate(languages):
        groups[code if code and sizes[code] >= _LEAST_TEXTS else "other"].append(row)
    by_language = {
        group: _scores([predictions[row] for row in rows], [labelled[row] for row in rows])
        for group, rows in sorted(groups.items())
    }
    averaged = [scores for scores in by_language.values() if scores["texts"] >= _LEAST_TEXTS] or [by_language["other"]]
    names = dict.fromkeys(name for scores in averaged for name in scores if name != "texts")
    mean = {name: fmean(scores[name] for scores in averaged if name in scores) for name in names}
    given, chosen = indicator(labelled, LABELS), indicator((each.labels for each in predictions), LABELS)
    labels = {code: f1(given[:, n], chosen[:, n]) for n, code in enumerate(LABELS) if given[:, n].any()}
    return {**by_language, "mean": mean, "labels": labels}


def _scores(predictions: Sequence[Prediction], labelled: Sequence[list[str]]) -> Scores:
    return {
        "texts": len(labelled),
        **micro_scores(predictions, labelled, MAIN),
        "f1_all_labels": micro_scores(predictions, labelled, LABELS)["f1"],
        "undetermined": fmean(not each.probabilities for each in predictions),
    }
