"""The tables that say what happened: to each input, in each run, with each model."""

from registra.lake.schema import (
    BATCH,
    DOUBLE,
    INT,
    LONG,
    NUMBERS_BY_NAME,
    RUN_ID,
    STRING,
    TIMESTAMP,
    Column,
    Table,
)

SOURCE = Column("source", STRING, "The input file.")
MLFLOW_RUN_ID = Column("mlflow_run_id", STRING, "The MLflow run.")

REJECTS = Table(
    "rejects",
    "One row per record that was dropped.",
    (
        SOURCE,
        Column("position", LONG, "The record's line or row, or its byte offset in an archive."),
        Column("url", STRING, "Its address, if it has one."),
        Column("author", STRING, "Who wrote it, so that `forget` finds it; a pseudonym by default."),
        Column("stage", STRING, "`read`, `extract` or `language`."),
        Column("reason", STRING, "Why, as a short code."),
        Column("detail", STRING, "Why, in words."),
        BATCH,
        RUN_ID,
    ),
)

INPUTS = Table(
    "inputs",
    "One row per input file that is done. records = rows + rejects + present + forgotten.",
    (
        SOURCE,
        Column("origin", STRING, "The Delta table that the file belongs to; otherwise the file again."),
        Column("dataset", STRING, "The name of its data set."),
        Column("fingerprint", STRING, "A hash of its address, size and time of change."),
        Column("version", STRING, "A hash of the settings that it was read with."),
        Column("size", LONG, "Its bytes."),
        Column("records", LONG, "The records read."),
        Column("rows", LONG, "Those that became documents."),
        Column("rejects", LONG, "Those that were dropped."),
        Column("present", LONG, "Those that the lake already held."),
        Column("forgotten", LONG, "Those that `forget` keeps out."),
        BATCH,
        RUN_ID,
        Column("family", STRING, "What the readings of one file or Delta table share, even after it has moved."),
        Column("edition", LONG, "The batch that first read the file as it is; other settings make no new edition."),
        Column("opening", STRING, "A hash of a local file's size and first bytes, by which it is known if renamed."),
    ),
)

FORGOTTEN = Table(
    "forgotten",
    "One row per URL, domain or author that is kept out of the lake.",
    (Column("digest", STRING, "A hash of its kind and value."), RUN_ID),
)

RUNS = Table(
    "runs",
    "One row per run of a command that writes.",
    (
        Column("run_id", STRING, "Its start time and a random suffix."),
        Column("command", STRING, "The command."),
        Column("status", STRING, "`succeeded` or `failed`."),
        Column("error", STRING, "What stopped it."),
        Column("started_at", TIMESTAMP, "When it began."),
        Column("finished_at", TIMESTAMP, "When it ended."),
        Column("settings", STRING, "Its settings, as JSON."),
        Column("counts", NUMBERS_BY_NAME, "What it read and wrote."),
        Column("timings", NUMBERS_BY_NAME, "The seconds of each step."),
        Column("table_versions", NUMBERS_BY_NAME, "The Delta version of each table at its end."),
        MLFLOW_RUN_ID,
        Column("release", STRING, "The version of Registra."),
    ),
)

MODELS = Table(
    "models",
    "One row per model that the lake holds, in `_models/MODEL_VERSION`.",
    (
        Column("model_version", STRING, "Its name in `labels`."),
        Column("task", STRING, "What it is for."),
        Column("training", STRING, "The self-training that it came from: a hash of the seed and the settings."),
        Column("round", INT, "Its round there; null for a finished model."),
        Column("pool_batch", LONG, "The last ingest batch in that self-training's pool."),
        Column("metrics", NUMBERS_BY_NAME, "Its scores."),
        MLFLOW_RUN_ID,
        Column("registry_version", INT, "Its version in MLflow's registry, under `registra-TASK`."),
        Column("created_at", TIMESTAMP, "When it was stored."),
        Column("promoted_at", TIMESTAMP, "When it last became current. `run` uses the latest of each task."),
        RUN_ID,
    ),
)

EVALUATIONS = Table(
    "evaluations",
    "One row per measured figure.",
    (
        Column("task", STRING, "What was measured."),
        Column("experiment", STRING, "The comparison that the figure belongs to."),
        Column("setting", STRING, "The variant within it."),
        Column("model_version", STRING, "The model, if it was stored."),
        Column("dataset", STRING, "What it was measured on."),
        Column("label", STRING, "The class; null for a figure over all."),
        Column("repeat", INT, "The repeat or seed."),
        Column("step", DOUBLE, "The place on a curve, such as the round."),
        Column("metric", STRING, "The name of the figure."),
        Column("value", DOUBLE, "The figure."),
        MLFLOW_RUN_ID,
        RUN_ID,
    ),
)
