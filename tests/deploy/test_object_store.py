"""A lake on S3 without Spark: reading through Arrow's client, and leaving the user's files alone."""

import pytest

from registra.errors import UsageError
from registra.lake import upkeep
from registra.lake.lease import lease
from registra.lake.ownership import refuse_taken_names
from registra.lake.store import Lake
from registra.lake.tables.records import INPUTS, MODELS


def test_a_lake_on_s3_is_read_and_vacuumed_beside_the_users_files(s3, monkeypatch, request):
    for name, value in (s3.place | s3.keys | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    # fsspec would share a client that was made with other variables.
    s3.files.clear_instance_cache()
    request.addfinalizer(s3.files.clear_instance_cache)
    lake = Lake("s3://corpus/shared-lake")
    s3.files.pipe_file(lake.path("models", "mine.bin"), b"mine")
    with pytest.raises(UsageError, match=r"models holds mine\.bin"):
        refuse_taken_names(lake.files, lake.uri)
    s3.files.rm_file(lake.path("models", "mine.bin"))

    with lease(lake):
        lake.create(MODELS)
        lake.append_rows(INPUTS, [{"source": "old.csv"}])
        lake.replace_rows(INPUTS, [{"source": "new.csv"}])
        s3.files.pipe_file(lake.path("inputs", "mine.parquet"), b"mine")
        assert upkeep.vacuum(lake, keep_hours=0) == {"inputs": 1}
    assert s3.files.cat_file(lake.path("inputs", "mine.parquet")) == b"mine"
    assert lake.sql("SELECT source FROM inputs").to_pylist() == [{"source": "new.csv"}]
