"""`tag`: labels for a table that the user already has, in a narrow table beside it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from registra.errors import UsageError
from registra.lake.lease import lease
from registra.lake.models import StoredModel
from registra.lake.store import Lake
from registra.lake.tables.texts import LANGUAGE
from registra.lake.tag_table import Part, TagTable, tag_columns
from registra.pipelines.choosing import choose_model, chosen_models, device_for
from registra.pipelines.incremental import WORK
from registra.settings import Settings
from registra.sources.ids import id_field
from registra.sources.listing import Input, list_inputs
from registra.sources.options import ReadOptions
from registra.stages.tag import PLACE, Outcome, Piece, Tagging
from registra.tasks import task_named
from registra.text.digest import digest

log = logging.getLogger(__name__)


def tag(patterns: Sequence[str], output: str, tasks: Sequence[str], settings: Settings) -> dict[str, Any]:
    """With nothing new, Spark is not started."""
    models = _models(tasks, settings)
    versions = {name: model.version for name, model in models.items()}
    table = TagTable(output)
    inputs = [file for file in list_inputs(patterns, settings.ingest) if not _is_in(file.uri, [table.folder.uri])]
    read = ReadOptions(settings.ingest, bare=True)
    own_id = id_field(inputs, read)
    columns = [LANGUAGE, *(column for model in models.values() for column in tag_columns(model.task))]
    if own_id and own_id.name.lower() in (column.name for column in columns):
        raise UsageError(f"the ids and the labels would both be named {own_id.name}: rename one of them")

    counts: Counter[str] = Counter(files=0, rows=0, rejects=0)
    unreadable: dict[str, str] = {}
    with lease(table.folder):
        schema = table.prepare([own_id] if own_id else PLACE, [column.field for column in columns])
        parts = _keep_valid_parts(table, patterns, inputs, versions, settings)
        if files := _unfinished(inputs, parts, versions):
            counts["files"] = len(files)
            tagging = Tagging(
                table.folder.uri, schema, own_id and own_id.name, read, settings.language, settings.segments.size, {}
            )
            for outcomes in _run(table, files, parts, tagging, models, settings):
                parts = _commit(table, parts, outcomes, unreadable, counts)
        table.folder.remove(table.folder.path(WORK))
    summary = {"output": table.folder.uri, "new": counts, "rows": table.rows(), "models": versions}
    return summary | {"unreadable": sorted(unreadable.values())}


def _models(tasks: Sequence[str], settings: Settings) -> dict[str, StoredModel]:
    """The language is always identified, so asking for it alone takes no model.

    Vectors would make the table several times as large, so they must be asked for."""
    if not tasks:
        models = chosen_models(settings).items()
        return {
            name: model for name, model in models if model.task.columns or settings.models.choice(name) != "current"
        }
    named = [task_named(name) for name in tasks if name.lower() != LANGUAGE.name]
    return {task.name: choose_model(settings.models.choice(task.name), task.name, settings) for task in named}


def _keep_valid_parts(
    table: TagTable, patterns: Sequence[str], inputs: Sequence[Input], versions: Mapping[str, str], settings: Settings
) -> list[Part]:
    """Take out the labels of files that have changed, or have left a folder or table that is an input."""
    readings = {file.uri: _reading(file, settings) for file in inputs}
    folders = [Lake(pattern).uri for pattern in patterns]

    def is_valid(part: Part) -> bool:
        return readings[part.source] == part.reading if part.source in readings else not _is_in(part.source, folders)

    parts, files = table.parts(), table.data_files()
    valid = [part for part in parts if is_valid(part)]
    outdated = [part for part in parts if not is_valid(part) or (part.source in readings and _lacks(part, versions))]
    if any(part.name not in files for part in outdated):
        # Another engine has merged these parts with others, so they cannot be replaced one by one.
        if others := {part.source for part in valid} - readings.keys():
            raise UsageError(f"{table.folder.uri} was compacted and must be written again: name {min(others)} too")
        log.info("%s was compacted, so it is written again", table.folder.uri)
        table.commit([], [], removed=files)
        return []
    if len(valid) < len(parts):
        log.info("removing the labels of files that have changed or gone")
        table.commit(valid, [], removed=[part.name for part in parts if not is_valid(part)])
    return valid


def _unfinished(inputs: Sequence[Input], parts: Sequence[Part], versions: Mapping[str, str]) -> list[Input]:
    done = Counter(part.source for part in parts if not _lacks(part, versions))
    finished = {part.source for part in parts if done[part.source] == part.pieces}
    return [file for file in inputs if file.uri not in finished]


def _run(
    table: TagTable,
    files: Sequence[Input],
    parts: Sequence[Part],
    tagging: Tagging,
    models: Mapping[str, StoredModel],
    settings: Settings,
) -> Iterator[list[Outcome]]:
    """Label the pieces that need it, and give their outcomes while the others are still at work."""
    from registra.spark.executors import prepare_executors
    from registra.spark.session import spark_session
    from registra.spark.shipping import ship
    from registra.stages import planning
    from registra.stages.batches import as_completed

    spark = spark_session(settings.spark, delta=False)
    prepare_executors(spark, table.folder.uri)
    target = planning.task_bytes(spark, files, int(settings.batch.split_mb * 10**6))
    cut_by = defaultdict(lambda: target, {part.source: part.piece_bytes for part in parts})
    splits = planning.divide(spark, {file: cut_by[file.uri] for file in files}, table.folder.path(WORK), tagging.read)

    earlier = {part.place: part for part in parts}
    versions = {name: model.version for name, model in models.items()}
    pieces = []
    for file in files:
        for number, split in enumerate(splits[file]):
            new = Part(file.uri, _reading(file, settings), cut_by[file.uri], number, len(splits[file]))
            if not (part := earlier.get(new.place, new)).name or _lacks(part, versions):
                pieces.append(Piece(split, part))
    shipped = {
        model.version: (model.task, ship(spark, model.folder, device_for(model, settings))) for model in models.values()
    }
    tagging = replace(tagging, models=shipped)
    yield from as_completed(spark, "tag", planning.bundle(pieces, lambda piece: piece.split.size, target), tagging.tag)


def _commit(
    table: TagTable, parts: list[Part], outcomes: Sequence[Outcome], unreadable: dict[str, str], counts: Counter[str]
) -> list[Part]:
    """Returns the parts that the table then has. A file that proves unreadable keeps none."""
    unreadable |= {each.piece.part.source: str(each.problem) for each in outcomes if not each.part}
    new = {each.part.place: each.part for each in outcomes if each.part}
    after = [part for part in ({part.place: part for part in parts} | new).values() if part.source not in unreadable]
    added = [part for part in after if part.place in new]
    table.commit(after, added, removed={part.name for part in parts} - {part.name for part in after})
    for outcome in outcomes:
        if outcome.rejects:
            log.warning("%d rows have no labels, since they cannot be read, as %s", outcome.rejects, outcome.problem)
    counts.update(rows=sum(part.rows for part in added), rejects=sum(each.rejects for each in outcomes))
    return after


def _reading(file: Input, settings: Settings) -> str:
    chosen = settings.model_dump_json(include={"ingest", "language", "segments"}, exclude_defaults=True)
    return digest(file.fingerprint, chosen, size=8)


def _lacks(part: Part, versions: Mapping[str, str]) -> bool:
    return not versions.items() <= part.versions.items()


def _is_in(uri: str, folders: Sequence[str]) -> bool:
    return uri.startswith(tuple(f"{folder}/" for folder in folders))
