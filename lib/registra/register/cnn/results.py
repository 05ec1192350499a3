"""The paper's Table 2 and Figure 2, from the scores of the trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from registra.outputs import whole_file
from registra.register.cnn.experiment import Score, Study, setting_name
from registra.register.scheme import PAPER_CLASSES, REGISTERS


@dataclass(frozen=True)
class Summary:
    """Over the repeats."""

    auc: Mapping[str, float]
    deviation: float
    """The standard deviation of the average AUC."""


def table(study: Study, scores: Sequence[Score]) -> dict[str, Summary]:
    """Table 2, with its columns in the paper's order."""
    source, target = study.source, study.target
    monolingual = [(method, (language,), language) for method in ("fasttext", "cnn") for language in (target, source)]
    columns = [*monolingual, ("cnn", (source,), target), ("cnn", (source, target), target)]
    whole = [score for score in scores if score.trial.share in (0, 1)]
    names = [setting_name(*column) for column in columns]
    return {name: _summarise([score for score in whole if score.setting == name]) for name in names}


def curves(study: Study, scores: Sequence[Score]) -> dict[str, dict[float, Summary]]:
    """Figure 2: by share of the target language's texts, with and without the source language's."""
    scores = [score for score in scores if score.trial.method == "cnn" and score.tested_on == study.target]
    lines = {}
    for languages in ((study.target,), (study.source, study.target)):
        line = [score for score in scores if (study.source in score.trial.languages) == (study.source in languages)]
        shares = sorted({score.trial.share for score in line})
        points = {share: _summarise([score for score in line if score.trial.share == share]) for share in shares}
        lines[setting_name("cnn", languages, study.target)] = points
    return lines


def as_markdown(columns: Mapping[str, Summary]) -> str:
    names = {register.code: register.name for register in REGISTERS}
    rows = [["AUC (%)", *columns], ["---", *["---:"] * len(columns)]]
    for code in sorted(PAPER_CLASSES, key=names.__getitem__):
        rows.append([f"{names[code]} ({code})", *(f"{100 * column.auc[code]:.1f}" for column in columns.values())])
    averages = (f"{100 * column.auc['average']:.1f} ± {100 * column.deviation:.1f}" for column in columns.values())
    return "".join(f"| {' | '.join(row)} |\n" for row in [*rows, ["average", *averages]])


def draw(study: Study, lines: Mapping[str, Mapping[float, Summary]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, points), marker in zip(lines.items(), "os", strict=True):
        means, deviations = 100 * np.array([(point.auc["average"], point.deviation) for point in points.values()]).T
        axes.errorbar([100 * share for share in points], means, deviations, marker=marker, capsize=2, label=name)
    texts = len(study.training[study.target])
    axes.set(xlabel=f"Share of the {texts:,} {study.target} training texts (%)", ylabel="Average AUC (%)")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)


def _summarise(scores: Sequence[Score]) -> Summary:
    auc = {name: float(np.mean([score.auc[name] for score in scores])) for name in scores[0].auc}
    return Summary(auc, float(np.std([score.auc["average"] for score in scores])))
