"""spark-submit on a standalone cluster, with input and lake on S3 and an MLflow server."""

import gzip
import json
import re
import textwrap
from pathlib import Path

import pytest
from mlflow import MlflowClient

from registra.lake.store import Lake

ROOT = Path(__file__).parents[2]
TRAINING = ["--seed=sample/seed.jsonl", "--set=self_training.rounds=2", "--set=self_training.threshold=0.6"]


@pytest.mark.long
def test_the_cluster_trains_on_executors_and_gives_the_tables_of_a_local_run(
    cluster, user, s3, mlflow_server, contents, tmp_path
):
    s3.files.put(f"{user.home}/sample/texts/", "corpus/in", recursive=True)
    seed = map(json.loads, (user.home / "sample" / "seed.jsonl").read_text().splitlines())
    lines = [
        json.dumps({"id": row["id"], "text": row["text"], "author": f"writer{len(row['text']) % 3}"}) for row in seed
    ]
    s3.files.pipe("corpus/in/more.jsonl.gz", gzip.compress("\n".join([*lines, "{not json"]).encode()))
    arguments = ["s3://corpus/in", *TRAINING, f"--set=tracking.uri={mlflow_server}"]
    (events := tmp_path / "events").mkdir()
    given = {
        "eventLog.enabled": "true",
        "eventLog.dir": events,
        "eventLog.compress": "false",
        "sql.shuffle.partitions": 3,
    }

    user("registra", "run", *arguments, "--lake", tmp_path / "local", **s3.place, **s3.keys)
    done = cluster.job(
        "run",
        *arguments,
        "--lake=s3://corpus/lake",
        "--set=batch.split_mb=0.003",  # Other partitions than the local run had.
        "--set=spark.master=local[1]",  # This and the next must lose to what spark-submit is given.
        "--set=spark.conf.spark.sql.shuffle.partitions=7",
        options=[f"--conf=spark.{name}={value}" for name, value in given.items()],
    )

    assert json.loads(done.stdout)["tables"]["corpus"] == 28
    assert "round 2:" in done.stderr
    s3.files.get("corpus/lake/", f"{tmp_path}/fetched", recursive=True)
    local, remote = contents(tmp_path / "local"), contents(tmp_path / "fetched")
    assert local.keys() == remote.keys() >= {"documents", "segments", "features", "labels", "corpus", "models"}
    for name in local:
        assert remote[name] == local[name], name

    logs = [file.read_text() for file in cluster.folder.glob("worker-*/app-*/*/stderr")]
    trainers = re.findall(r"trained by an executor, in (.*)", done.stderr)
    assert len(trainers) == 2 and all(f"training in {trainer}" in "".join(logs) for trainer in trainers)
    record = "".join(file.read_text() for file in events.rglob("*app-*") if file.is_file() and file.suffix != ".crc")
    assert set(re.findall(r'"SparkListenerTaskEnd".*?"Executor ID":"(\w+)"', record)) == {"0", "1"}
    assert set(re.findall(r", (\d+)\), ENSURE_REQUIREMENTS", record)) & {"3", "7", "200"} == {"3"}

    client = MlflowClient(mlflow_server, mlflow_server)
    [current] = [row for row in Lake(tmp_path / "fetched").rows("models") if row["promoted_at"]]
    aliased = client.get_model_version_by_alias("registra-formality", "current")
    assert aliased.tags["model_version"] == current["model_version"]
    assert client.get_run(current["mlflow_run_id"]).info.status == "FINISHED"
    assert "trained_on.parquet" in [file.path for file in client.list_artifacts(current["mlflow_run_id"])]

    runs = user("registra", "sql", "--lake", tmp_path / "fetched", "--format=jsonl", "FROM runs").stdout
    daemons = [file.read_text() for file in cluster.folder.glob("*.log")]
    secret = s3.keys["AWS_SECRET_ACCESS_KEY"]
    assert not [text for text in (done.stdout, done.stderr, record, runs, *logs, *daemons) if secret in text]


PROBE = """
    import json, os, sys
    from pyspark import BarrierTaskContext
    from pyspark.sql import SparkSession
    from registra.errors import UsageError
    from registra.spark.executors import prepare_executors
    from registra.lake.store import Lake
    from registra.stages.launch.processes import run_processes

    def look(batches):
        import pyarrow, registra
        from registra.spark.gpus import task_device

        BarrierTaskContext.get().barrier()
        places = [registra.__file__, os.getcwd(), sys.executable, *sys.path, *os.environ.values()]
        seen = {"device": task_device(), "visible": os.environ["CUDA_VISIBLE_DEVICES"], "places": places}
        yield pyarrow.RecordBatch.from_pylist([{"seen": json.dumps(seen)}])

    def train(place, folder):
        with open(f"{folder}/rank-{place.rank}", "w") as file:
            file.write(os.environ["CUDA_VISIBLE_DEVICES"])

    spark = SparkSession.builder.getOrCreate()
    run_processes(spark, 4, [], lambda place, folder=sys.argv[1]: train(place, folder))
    tasks = spark.range(4, numPartitions=4).mapInArrow(look, "seen string", barrier=True).collect()
    print(json.dumps([json.loads(task.seen) for task in tasks]))

    prepare_executors(spark, (lake := Lake(sys.argv[1])).uri)
    lake.uri = "/proc/self/cwd"  # Another folder in each process, as a path is on each machine.
    try:
        prepare_executors(spark, lake.uri)
    except UsageError as error:
        print(error)
"""


def test_each_task_gets_its_own_gpu_and_no_way_into_the_checkout(cluster, user, tmp_path):
    (user.home / "probe.py").write_text(textwrap.dedent(PROBE))
    options = ["--executor-cores=2", "--conf=spark.executor.resource.gpu.amount=2"]
    done = cluster.submit("probe.py", tmp_path, options=options, properties="conf/spark-gpu.conf")
    report, refusal = done.stdout.splitlines()[-2:]
    tasks = json.loads(report)

    assert sorted(file.read_text() for file in tmp_path.glob("rank-*")) == ["0", "1", "2", "3"]
    assert sorted((task["visible"], task["device"]) for task in tasks) == [
        ("0,1", "cuda:0"),
        ("0,1", "cuda:1"),
        ("2,3", "cuda:0"),
        ("2,3", "cuda:1"),
    ]
    for task in tasks:
        assert task["places"][0].startswith(f"{user.home}/venv/")
        assert not [place for place in task["places"] if str(ROOT) in place]
    assert "cannot see /proc/self/cwd" in refusal
