"""Registra as users get it: installed outside the checkout, with a cluster and servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from registra.spark.platform import SPARK_LINE, delta_jar, s3_jar

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "a-secret-that-no-log-may-hold"}
# What depends on when and where a job ran.
CIRCUMSTANCES = {"run_id", "mlflow_run_id", "registry_version", "promoted_at"}


def outside_environment():
    """Nothing that leads to the checkout or to the caller's own Spark, cloud or MLflow."""
    foreign = ("PYTHON", "PYSPARK", "SPARK", "MASTER", "AWS", "MLFLOW", "REGISTRA", "VIRTUAL_ENV", "CUDA", "PYTEST")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    kept["PATH"] = os.pathsep.join(part for part in kept["PATH"].split(os.pathsep) if not part.startswith(str(ROOT)))
    return {name: value for name, value in kept.items() if str(ROOT) not in value} | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "REGISTRA_PSEUDONYM_KEY": "the same key in every process",
        # Short jobs never earn back the JVM's optimising compiler.
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",
    }


def execute(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, check=False, **options)
    assert done.returncode == status, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@dataclass
class Installation:
    home: Path

    def environment(self):
        environment = outside_environment()
        return environment | {"PATH": f"{self.home}/venv/bin:{environment['PATH']}", "TMPDIR": str(self.home / "tmp")}

    def __call__(self, *command, status=0, **variables):
        return execute(*command, status=status, cwd=self.home, env=self.environment() | variables)


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """install(requirement): a new environment, in a folder that also has copies of the jobs, settings and sample."""
    if not UV.exists():
        pytest.skip("needs the uv that `make install` puts in the environment")

    def installed(requirement):
        home = tmp_path_factory.mktemp("installed")
        (home / "tmp").mkdir()
        for folder in ("jobs", "conf", "deploy", "docs/sample"):
            shutil.copytree(ROOT / folder, home / Path(folder).name)
        execute(UV, "venv", "--python", Path(sys.executable).resolve(), home / "venv")
        pins = ROOT / "requirements" / f"spark-{SPARK_LINE}.txt"
        execute(UV, "pip", "install", "--python", home / "venv", "--constraints", pins, requirement, cwd=home)
        return Installation(home)

    return installed


@pytest.fixture(scope="session")
def make():
    return lambda *arguments: execute("make", "-C", ROOT, f"SPARK={SPARK_LINE}", f"VENV={sys.prefix}", *arguments)


@pytest.fixture(scope="session")
def user(install, make, tmp_path_factory):
    """Runs a command where the wheel is installed, with its extras."""
    dist = tmp_path_factory.mktemp("dist")
    make("wheel", f"DIST={dist}")
    return install(f"{next(dist.glob('*.whl'))}[nlp,s3,train]")


@contextmanager
def server(command, port, folder, **variables):
    with (folder / "log").open("w") as log:
        options = {"cwd": folder, "env": outside_environment() | variables, "stdout": log, "stderr": log}
        process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        deadline = time.monotonic() + 300
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        else:
            pytest.fail((folder / "log").read_text()[-3000:])
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def mlflow_server(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("mlflow"), free_ports(1)
    stores = ["--backend-store-uri", f"sqlite:///{folder}/runs.db", "--artifacts-destination", folder / "artifacts"]
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1, *stores]
    with server(command, port, folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", MLFLOW_MODEL_CATALOG_URI="") as url:
        yield url


@dataclass
class Store:
    place: dict
    """The variables that say where the server is."""
    keys: dict
    files: object


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """SeaweedFS, with a bucket called `corpus`."""
    import s3fs

    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on the PATH: conda-forge has it as seaweedfs")
    folder, (key, secret) = tmp_path_factory.mktemp("weed"), KEYS.values()
    (folder / "s3.json").write_text(
        f'{{"identities": [{{"name": "test", "credentials": [{{"accessKey": "{key}", "secretKey": "{secret}"}}], '
        '"actions": ["Admin", "Read", "Write", "List", "Tagging"]}]}'
    )
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=100MiB"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3", "-filer.localSocket=filer"]
    with server([*command, *(f"-{name}={port}" for name, port in ports.items())], ports["s3.port"], folder) as url:
        files = s3fs.S3FileSystem(
            key=key,
            secret=secret,
            endpoint_url=url,
            client_kwargs={"region_name": "us-east-1"},
            use_listings_cache=False,
        )
        files.call_s3("create_bucket", Bucket="corpus")
        # A client that has lost its keys would ask a cloud's metadata service for some.
        place = {"AWS_ENDPOINT_URL": url, "AWS_METADATA_ENDPOINT": url, "AWS_EC2_METADATA_SERVICE_ENDPOINT": url}
        yield Store(place | {"AWS_REGION": "us-east-1", "AWS_ALLOW_HTTP": "true"}, KEYS, files)


@dataclass
class Cluster:
    user: Installation
    folder: Path
    variables: dict

    def submit(self, script, *arguments, options=(), properties="conf/spark-defaults.conf", status=0):
        command = ["spark-submit", "--properties-file", properties, *options, script, *arguments]
        return self.user(*command, status=status, **self.variables)

    def job(self, name, *arguments, options=(), status=0):
        """With the jars for S3, on one core of each worker."""
        options = [
            "--packages",
            f"{delta_jar()},{s3_jar()}",
            "--executor-cores",
            1,
            "--total-executor-cores",
            2,
            *options,
        ]
        return self.submit(f"jobs/{name}.py", *arguments, options=options, status=status)


@pytest.fixture(scope="module")
def cluster(user, s3, tmp_path_factory):
    """Its workers have two make-believe GPUs each, and no keys to the store."""
    folder = tmp_path_factory.mktemp("cluster")
    (smi := user.home / "venv" / "bin" / "nvidia-smi").write_text("#!/bin/sh\nseq 0 3\n")
    smi.chmod(0o755)
    shape = {"CLUSTER_DIR": str(folder), "CLUSTER_PORT": str(*free_ports(1)), "WORKER_CORES": "2", "WORKER_GPUS": "2"}
    exported = user("deploy/standalone", "start", **shape, **s3.place).stdout.split()[1:]
    processes = [Path("/proc", file.read_text().strip(), "cmdline") for file in folder.glob("*.pid")]
    try:
        assert len(set(processes)) == 3
        assert "is running" in user("deploy/standalone", "start", **shape, status=1).stderr
        yield Cluster(user, folder, dict(pair.split("=") for pair in exported) | s3.place | s3.keys)
    finally:
        user("deploy/standalone", "stop", **shape)
        for jar in folder.rglob("*.jar"):  # Gigabytes, in a folder that pytest keeps.
            jar.unlink()
    assert not any(process.exists() and process.read_bytes() for process in processes)


@pytest.fixture(scope="session")
def contents():
    """contents(lake): every table but `runs`, as sorted rows."""
    from registra.lake.store import Lake

    def read(location):
        lake, tables = Lake(location), {}
        for name in lake.tables().keys() - {"runs"}:
            left_out = CIRCUMSTANCES | ({"created_at"} if name == "models" else set())
            rows = ({key: row[key] for key in row if key not in left_out} for row in lake.rows(name))
            tables[name] = sorted(rows, key=repr)
        return tables

    return read
