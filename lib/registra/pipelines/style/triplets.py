"""`triplets`: author-disjoint splits of anchors, matches and mismatches."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from registra.errors import RegistraError
from registra.lake.store import Lake
from registra.lake.tables.style import STEL_PAIRS, STYLE_TEXTS, TRIPLETS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.incremental import last_batch
from registra.pipelines.job import Job
from registra.pipelines.style.stel import lake_tasks
from registra.style.edits import sentences
from registra.style.options import WORDS, TripletOptions
from registra.style.pairing import Similarity, centred_cosine, shared_words

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

SPLITS = ("train", "dev", "test")
Meaning = Callable[[Sequence[str]], Similarity]


@dataclass(frozen=True)
class Recipe:
    options: TripletOptions
    seed: int
    capped: bool = True


def usual_recipe(job: Job) -> Recipe:
    """Unless a `triplets` setting is given, training and evaluation go on with the triplets that the lake has."""
    stored = json.loads(job.lake.get_property(TRIPLETS, "recipe") or "{}")
    if "options" in stored and not job.settings.triplets.model_fields_set:
        return Recipe(TripletOptions(**stored["options"]), stored["seed"])
    return Recipe(job.settings.triplets, job.settings.seed)


def fingerprint(job: Job, recipe: Recipe) -> dict[str, Any]:
    """All that the triplets follow from."""
    held_out = json.dumps([sorted(each) for each in _held_out(job)]).encode()
    return {
        "options": recipe.options.model_dump(mode="json"),
        "seed": recipe.seed,
        "capped": recipe.capped,
        "documents": [last_batch(job.lake), job.lake.count(DOCUMENTS)],
        "held_out": sha256(held_out).hexdigest()[:12],
    }


def build_triplets(job: Job, recipe: Recipe) -> dict[str, dict[str, int]]:
    """Bring `style_texts` and `triplets` up to date, and count them by split."""
    wanted = json.dumps(fingerprint(job, recipe))
    if job.lake.get_property(TRIPLETS, "recipe") != wanted:
        count_languages(job.lake, recipe.options)
        with _meaning(job, recipe.options) as meaning, job.step("triplets"):
            mark_stale(job.lake, wanted)
            _write(job, recipe, meaning)
        counts = _count(job.lake, recipe.options)
        job.lake.set_property(TRIPLETS, "recipe", wanted)
        return counts
    return _count(job.lake, recipe.options)


def mark_stale(lake: Lake, recipe: str) -> None:
    """The tables no longer follow from the recipe, and will be built again by its options."""
    lake.set_property(TRIPLETS, "recipe", json.dumps(json.loads(recipe) | {"documents": None}))


def count_languages(lake: Lake, options: TripletOptions) -> Counter[str | None]:
    """The texts with an author, by language. Refuses a lake with too few authors before Spark starts."""
    languages = list(options.languages)
    where = "FROM documents WHERE author != '' AND (len(?) = 0 OR list_contains(?::TEXT[], language))"
    query = f"SELECT count(*) FROM (SELECT author {where} GROUP BY author HAVING count(*) > 1)"
    if (authors := lake.sql(query, [languages] * 2)[0][0].as_py()) < 6:
        chosen = f" in {', '.join(languages)}" if languages else ""
        raise RegistraError(
            f"too few authors: {lake.uri} has {authors} with two texts or more{chosen}, and three splits need six. "
            "Add Reddit dumps, or tables with an `author` column, with `registra run`"
        )
    counts = lake.sql(f"SELECT language, count(*) AS texts {where} GROUP BY language", [languages] * 2)
    return Counter({row["language"]: row["texts"] for row in counts.to_pylist()})


def _write(job: Job, recipe: Recipe, meaning: Callable[["DataFrame"], Meaning]) -> None:
    from registra.stages.triplets import add_matches, add_mismatches, authored_texts, join_triplets, split_authors

    options, seed = recipe.options, recipe.seed
    if not recipe.capped:
        options = options.model_copy(update={"max_texts": None, "max_held_out_texts": None})
    test_sentences, test_authors = _held_out(job)

    texts = authored_texts(job.frames.read(DOCUMENTS), options.languages, test_sentences).persist()
    matched = add_matches(split_authors(texts, test_authors, options, seed), meaning(texts), options, seed).persist()
    job.counts[STYLE_TEXTS.name] = job.frames.overwrite(STYLE_TEXTS, add_mismatches(matched, seed))
    texts.unpersist()
    matched.unpersist()
    triplets = join_triplets(job.frames.read(STYLE_TEXTS), options.mismatches)
    job.counts[TRIPLETS.name] = job.frames.overwrite(TRIPLETS, triplets)


def _held_out(job: Job) -> tuple[set[str], set[str]]:
    """STEL's sentences and their authors. Anyone may write a sentence of a word or two, so those do not count."""
    texts = {text for items in lake_tasks(job.lake, job.settings.style).values() for item in items for text in item}
    authors = {pair["author"] for pair in job.lake.rows(STEL_PAIRS) if pair["author"]}
    return {sentence for text in texts for sentence in sentences(text) if sentence.count(" ") >= 2}, authors


@contextmanager
def _meaning(job: Job, options: TripletOptions) -> Iterator[Callable[["DataFrame"], Meaning]]:
    """An encoder is loaded at once, so that a missing one stops the job before Spark starts."""
    if options.meaning == WORDS:
        yield lambda texts: shared_words
        return
    from registra.spark.shipping import ship
    from registra.style.encoder import StyleEncoder

    try:
        encoder = StyleEncoder.pretrained(options.meaning)
    except RegistraError as error:
        raise RegistraError(f"{error} as triplets.meaning, or `{WORDS}`, which needs no download") from error
    with tempfile.TemporaryDirectory() as scratch:

        def meaning(texts: "DataFrame") -> Meaning:
            sample = [row.text for row in texts.orderBy("doc_id").select("text").take(1000)]
            centre = encoder.encode(sample).mean(axis=0)
            model = ship(job.spark, encoder.save(scratch), job.settings.style.device)
            return lambda block: centred_cosine(model.apply(StyleEncoder.encode, block), centre)

        yield meaning


def _count(lake: Lake, options: TripletOptions) -> dict[str, dict[str, int]]:
    query = f"""SELECT split, count(DISTINCT author) AS authors, count(*) AS texts, count(match_id) AS pairs,
        count({options.mismatches}_mismatch_id) AS triplets FROM style_texts GROUP BY split"""
    counts = {row.pop("split"): row for row in lake.sql(query).to_pylist()}
    for split in SPLITS:
        found = counts.get(split, {"authors": 0})
        if found["authors"] < 2:
            raise RegistraError(f"too few authors: the {split} split has {found['authors']}: add texts by more people")
        if not found["pairs"]:
            raise RegistraError(
                f"too few pairs: no author of the {split} split has two texts that are far enough apart: add texts, "
                "raise triplets.max_similarity, or set triplets.across_threads=false"
            )
        if not found["triplets"]:
            way_out = ", or set triplets.mismatches=random" if options.mismatches == "thread" else ""
            raise RegistraError(f"too few triplets: no pair of the {split} split has a mismatch: add texts{way_out}")
    return {split: counts[split] for split in SPLITS}
