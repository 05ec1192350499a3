"""The thesis's statistics over a grid of trained encoders. Seeds that did not learn count nowhere."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from registra.style.measuring import SETUPS, STEL, Scores


class Setting(NamedTuple):
    dataset: str
    loss: str
    margin: float | None

    def __str__(self) -> str:
        return " ".join(str(part) for part in self if part is not None)


@dataclass(frozen=True)
class Result:
    setting: Setting
    seed: int
    learned: bool
    finished: bool
    model_version: str | None
    scores: Scores


def analyse(results: Sequence[Result], test: str) -> dict[str, Any]:
    """`test` names the verification set that the tests and correlations are about."""
    learning = [result for result in results if result.learned]
    tasks = [name for name, found in results[0].scores.items() if name.startswith(STEL) and "items" in found]
    settings = [result.setting for result in learning]
    accuracy = [result.scores[test]["accuracy"] for result in learning]
    stel = {f"{task} {setup}": [one.scores[task][setup] for one in learning] for task in tasks for setup in SETUPS}
    outcomes = {f"{test} accuracy": accuracy} | stel
    return {
        "runs": [asdict(result) | {"setting": str(result.setting)} for result in results],
        "not_learning": [f"{result.setting}, seed {result.seed}" for result in results if not result.learned],
        "unfinished": [f"{result.setting}, seed {result.seed}" for result in results if not result.finished],
        "means": means(learning),
        "anova": {name: found for name, values in outcomes.items() if (found := anova(settings, values))},
        "shapiro_wilk": {name: found for name, values in outcomes.items() if (found := _normality(values))},
        "spearman": {name: found for name, values in stel.items() if (found := spearman(accuracy, values))},
    }


def means(results: Sequence[Result]) -> dict[str, Any]:
    """By setting, data set and metric: the mean over seeds, and their sample deviation."""
    values: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for result in results:
        for name, found in result.scores.items():
            for metric, value in found.items():
                values[str(result.setting)][name][metric].append(value)

    def summary(node: Any) -> dict[str, Any]:
        if isinstance(node, list):
            return {"mean": fmean(node), "deviation": stdev(node) if len(node) > 1 else None, "seeds": len(node)}
        return {key: summary(child) for key, child in node.items()}

    return summary(values)


def anova(settings: Sequence[Setting], values: Sequence[float]) -> dict[str, Any] | None:
    """Type II, with every interaction of the factors that vary. None if a cell is empty or no seeds differ."""
    cells = defaultdict(list)
    for setting, value in zip(settings, values, strict=True):
        cells[setting].append(value)
    levels = {factor: {getattr(setting, factor) for setting in cells} for factor in Setting._fields}
    factors = [factor for factor in levels if len(levels[factor]) > 1]
    complete = len(cells) == math.prod(map(len, levels.values()))
    if not (factors and complete and any(np.ptp(cell) for cell in cells.values())):
        return None
    from pandas import DataFrame
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    columns = {factor: [str(getattr(setting, factor)) for setting in settings] for factor in factors}
    fitted = ols(f"value ~ {' * '.join(factors)}", DataFrame(columns | {"value": list(values)})).fit()
    table = anova_lm(fitted, typ=2).drop("Residual")
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        levene = stats.levene(*cells.values())
    # Two values lie equally far from their median, which leaves Levene's test no variance to divide by.
    testable = any(len(cell) > 2 for cell in cells.values()) and np.isfinite(levene.statistic)
    return {
        "effects": {
            effect: {"F": row["F"], "df": [int(row["df"]), int(fitted.df_resid)], "p": row["PR(>F)"]}
            for effect, row in table.iterrows()
        },
        "levene": {"F": float(levene.statistic), "p": float(levene.pvalue)} if testable else None,
        "shapiro_wilk_of_residuals": _normality(list(fitted.resid)),
        "shapiro_wilk_by_setting": {str(setting): _normality(cell) for setting, cell in cells.items()},
    }


def spearman(first: Sequence[float], second: Sequence[float]) -> dict[str, float] | None:
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return None
    found = stats.spearmanr(first, second)
    return {"rho": float(found.statistic), "p": float(found.pvalue)}


def _normality(values: Sequence[float]) -> dict[str, float] | None:
    if len(values) < 3 or not np.ptp(values):
        return None
    found = stats.shapiro(values)
    return {"W": float(found.statistic), "p": float(found.pvalue)}
