"""The default recipe beside the paper preset, with the same small encoder, through the commands that a user runs.

    python benchmarks/style.py verification LAKE    English Reddit: unseen authors
    python benchmarks/style.py stel LAKE            the same with Dutch tweets: Dutch STEL

Both read REGISTRA_DATA, and go on from what LAKE already holds. The paper preset gets the same splits and pairs, the
loss that served it best on dev authors, and the epochs that take as long as the default. Its learning rate is meant
for a pretrained model, so it also runs with a higher one.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from registra.lake.store import Lake
from registra.style.tables import table

DATA = Path(os.environ["REGISTRA_DATA"], "style")
# Pseudonyms depend on a private key, and the split on them. The names in these files are pseudonyms already.
INGEST = [
    "ingest.pseudonyms=false",
    *(f"models.{task}=none" for task in ("formality", "registers", "quality", "style")),
]
DEFAULT = ["style.encoder=scratch", "triplets.mismatches=thread"]
PAPER = [
    *("preset=paper", "style.encoder=scratch", "style.max_tokens=256", "style.datasets=capped", "style.seeds=8"),
    *("style.losses=contrastive", "style.margins=0.5", "style.epochs=2"),
    *("triplets.meaning=words", "triplets.across_threads=true", "triplets.max_texts=200"),
    "triplets.max_held_out_texts=200",
]
RECIPES = {"default": DEFAULT, "paper preset": PAPER, "with its rate raised": [*PAPER, "style.learning_rate=0.001"]}


def registra(lake, *arguments, settings=()):
    changes = [part for setting in settings for part in ("--set", setting)]
    command = [sys.executable, "-m", "registra", *map(str, arguments), "--lake", lake, *changes]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main(comparison, lake):
    dutch = comparison == "stel"
    registra(lake, "run", DATA / "reddit-en.zst", *[DATA / "tweets-nl.jsonl.gz"] * dutch, settings=INGEST)
    if dutch:
        pairs = [part for task in ("formality", "simplicity") for part in (f"--{task}", DATA / f"pairs-nl/{task}.csv")]
        registra(lake, "stel", "--output", f"{lake}-stel", *pairs)
    scores = {}
    for name, settings in RECIPES.items():
        report = registra(lake, "train", "style", settings=settings)
        scores.setdefault("untuned", report["untuned"]["capped"])
        scores[name] = report["runs"][0]["scores"]
    figures = [
        (name, metric)
        for name, found in scores["default"].items()
        for metric in found
        if name != "dev" and metric in ("accuracy", "auc", "stel", "stel_or_content")
    ]
    rows = (
        [
            name,
            int(scores["default"][name].get("items", 0)) or None,
            metric,
            *(of[name][metric] for of in scores.values()),
        ]
        for name, metric in figures
    )
    print(table(["set", "items", "metric", *scores], rows))
    for run in sorted(Lake(lake).rows("runs", command="train style"), key=lambda run: run["started_at"]):
        if training := {step: seconds for step, seconds in run["timings"].items() if "seed" in step}:
            print("seconds of training:", training)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("verification", "stel"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
