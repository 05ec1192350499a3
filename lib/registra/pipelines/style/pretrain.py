"""`train style --web`: rebuilding the shipped encoder. It needs no Spark and no lake."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from registra.formality.scale_training import LOOSE_SPACE, read_rated
from registra.learning.model import check_model_folder
from registra.learning.reading import shipped_reading
from registra.learning.web_passages import read_web_passages
from registra.style.cues.lessons import make_lessons
from registra.style.cues.pretraining import pretrain


def pretrain_style(web: str, scores: str, output: Path, seed: int) -> dict[str, Any]:
    check_model_folder(output, [web, scores])
    pages, rated = defaultdict(list), defaultdict(list)
    for page in read_web_passages(web):
        pages[page.language].append(windows if isinstance(windows := page.cells.get("windows"), list) else [page.text])
    for each in read_rated(scores):
        rated[each.source, each.language].append((each.score, LOOSE_SPACE.sub("", each.text)))
    encoder = pretrain(make_lessons(pages, list(rated.values()), seed), shipped_reading(), seed)
    sizes = {"languages": len(encoder.wording.words), "cues": len(encoder.cues.keys), "dimensions": encoder.dimensions}
    return {"task": encoder.task, "model": str(encoder.save(output)), **sizes}
