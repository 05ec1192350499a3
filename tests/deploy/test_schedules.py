"""The files for platforms that cannot run here: their makers' own models must know every field."""

import json
import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest
import yaml
from databricks.sdk.service.jobs import JobSettings
from kubeflow_spark_api.models import SparkV1beta2ScheduledSparkApplication

from registra.cli.main import app
from registra.settings import load_settings
from registra.spark.platform import delta_jar, s3_jar

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def settings_of(script, arguments):
    """What the real command line makes of a job's arguments."""
    assert (ROOT / "jobs" / Path(script).name).exists()
    given = app.commands[Path(script).stem].make_context("job", list(arguments)).params
    return load_settings(given["config"], given["overrides"], given["lake"])


def test_the_kubernetes_schedule_fits_the_operator_the_image_and_the_properties_file():
    written = yaml.safe_load((DEPLOY / "kubernetes.yaml").read_text())
    assert SparkV1beta2ScheduledSparkApplication.from_dict(written).to_dict() == written
    job = written["spec"]["template"]
    assert settings_of(job["mainApplicationFile"], job["arguments"]).refresh.inputs == ("s3://your-bucket/inbox",)
    assert job["deps"]["packages"] == [delta_jar(), s3_jar()]
    assert f"pyspark=={job['sparkVersion']}\n" in (ROOT / "requirements" / "spark-4.1.txt").read_text()
    image = (DEPLOY / "Dockerfile").read_text()
    assert f"apache/spark:{job['sparkVersion']} " in image
    assert f"COPY jobs {Path(job['mainApplicationFile'].removeprefix('local://')).parent}\n" in image
    properties = dict(re.findall(r"^(spark\S+) +(\S+)", (ROOT / "conf" / "spark-defaults.conf").read_text(), re.M))
    assert dict(job["sparkConf"].items() - properties.items()).keys() == {"spark.jars.ivy"}


def test_the_image_copies_files_that_exist():
    copied = " ".join(re.findall(r"^COPY (?!--from)(.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)).split()
    assert copied and all((ROOT / name).exists() for name in copied)


def test_the_databricks_job_fits_the_jobs_api():
    bundle = yaml.safe_load((DEPLOY / "databricks.yml").read_text())
    job = bundle["resources"]["jobs"]["refresh"]
    assert JobSettings.from_dict(job).as_dict() == job
    task = job["tasks"][0]["spark_python_task"]
    assert set(re.findall(r"\$\{var\.(\w+)}", str(job))) == set(bundle["variables"])
    assert settings_of(task["python_file"], task["parameters"]).lake == "${var.lake}"


def test_airflow_imports_the_dag(monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    pytest.importorskip("airflow.providers.apache.spark", reason="needs apache-airflow and its Spark provider")
    dag = runpy.run_path(str(DEPLOY / "airflow_dag.py"))["dag"]
    assert dag.get_task("refresh").downstream_task_ids == {"maintain"}
    for task in dag.tasks:
        arguments = [argument.replace("/opt/registra", str(ROOT)) for argument in task.application_args]
        assert settings_of(task.application, arguments).lake == "lake"


@pytest.mark.parametrize(("visible", "addresses"), [(None, ["0", "1", "2"]), ("5,GPU-8932f937", ["0", "1"]), ("", [])])
def test_gpus_are_numbered_as_cuda_numbers_them(tmp_path, visible, addresses):
    (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\nseq 0 2\n")
    smi.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"} | (
        {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    )
    found = subprocess.run([DEPLOY / "find-gpus"], env=environment, capture_output=True, check=True).stdout
    assert json.loads(found) == {"name": "gpu", "addresses": addresses}
