"""The thesis's tables in Markdown, from the report of `train style`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from registra.style.measuring import SETUPS, STEL

_CHANGES = [f"{setup}_{change}" for setup in SETUPS for change in ("learned", "forgotten")]


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def thesis_tables(report: Mapping[str, Any]) -> str:
    models = {f"{dataset} untuned": scores for dataset, scores in report["untuned"].items()} | report["means"]
    names = list(dict.fromkeys(name for scores in models.values() for name in scores))
    tasks = [name for name in names if name.startswith(STEL)]

    def scores(sets: Sequence[str], metrics: Sequence[str]) -> list[list[Any]]:
        found = ((model, name, models[model].get(name, {})) for name in sets for model in models)
        return [[name, model, *map(values.get, metrics)] for model, name, values in found if metrics[0] in values]

    effects = [
        [outcome, effect, "{}, {}".format(*found["df"]), found["F"], found["p"]]
        for outcome, tested in report["anova"].items()
        for effect, found in tested["effects"].items()
    ]
    assumptions = [
        [outcome, *((tested[test] or {}).get("p") for test in ("levene", "shapiro_wilk_of_residuals"))]
        for outcome, tested in report["anova"].items()
    ]
    sections = {
        "Authorship verification": (["set", "model", "accuracy", "AUC"], scores(names, ["accuracy", "auc"])),
        "STEL": (["task", "model", "STEL", "STEL-or-content"], scores(tasks, SETUPS)),
        "Items learned and forgotten": (["task", "model", *_CHANGES], scores(tasks, _CHANGES)),
        "Seeds that did not learn, and are left out": (["run"], [[run] for run in report["not_learning"]]),
        "Runs that training.minutes stopped early": (["run"], [[run] for run in report["unfinished"]]),
        "ANOVA": (["outcome", "effect", "df", "F", "p"], effects),
        "Its assumptions": (["outcome", "Levene p", "Shapiro-Wilk p"], assumptions),
        "Spearman correlation with test accuracy": (
            ["task", "rho", "p"],
            [[task, found["rho"], found["p"]] for task, found in report["spearman"].items()],
        ),
    }
    return "\n\n".join(f"## {title}\n\n{table(header, rows)}" for title, (header, rows) in sections.items() if rows)


def _cell(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ± ".join(_cell(value[part]) for part in ("mean", "deviation") if value[part] is not None)
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else str(value).replace("|", r"\|")
