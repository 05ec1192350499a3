import json
from pathlib import Path

import pytest

from registra import open_lake

SAMPLE = Path(__file__).parents[2] / "docs" / "sample"


@pytest.mark.usefixtures("spark")
def test_the_sweep_gives_the_papers_table_and_figures_and_promotes_nothing(registra, tmp_path, notebook):
    settings = ["preset=paper", "models.formality=none", "models.registers=none", "models.quality=none"]
    settings.append("models.style=none")
    settings += ["duplicates.enabled=false"]
    settings += ["self_training.rounds=2", "self_training.sweep=[1]", "self_training.threshold=0.5"]
    shared = ["--lake", tmp_path / "lake", *(part for setting in settings for part in ("--set", setting))]
    assert registra("run", SAMPLE / "texts" / "texts.jsonl", *shared).status == 0
    seed = SAMPLE / "seed.jsonl"
    outcome = registra("self-train", "--seed", seed, "--sample", seed, "--sweep", tmp_path / "paper", *shared)

    assert outcome.status == 0, outcome.err
    result = json.loads(outcome.out)
    assert list(result["accuracy"]) == ["0.5", "1"]
    recalls = [scores["recall"] for scores in result["table_2"]["sample"].values()]
    assert sum(recalls) / 3 == pytest.approx(result["accuracy"]["0.5"]["sample"])  # Its classes are of one size.
    assert (
        "| test: casual | test: formal | test: neutral | sample: casual"
        in (tmp_path / "paper" / "table-2.md").read_text()
    )
    assert all((tmp_path / "paper" / f"figure-{n}.png").read_bytes().startswith(b"\x89PNG") for n in (3, 4, 5))
    assert open_lake(tmp_path / "lake").sql("FROM models WHERE promoted_at IS NOT NULL").num_rows == 0

    shown = notebook(
        "formality-paper", tmp_path / "lake", sample="table_2['sample'].to_dict()", size="sizes[0.5].dropna().iloc[-1]"
    )
    accepted = "FROM labels WHERE model_version IN (SELECT model_version FROM evaluations WHERE setting LIKE '% 0.5')"
    assert shown == {
        "figures": 3,
        "sample": result["table_2"]["sample"],
        "size": open_lake(tmp_path / "lake").sql(accepted).num_rows,
    }
