"""The fixed dev set of each task, on which `promote` compares models."""

import pyarrow as pa
import pyarrow.parquet as pq

from registra.lake.store import Lake


def dev_set(lake: Lake, task: str) -> pa.Table | None:
    if not lake.files.exists(path := _path(lake, task)):
        return None
    return pq.read_table(pa.BufferReader(lake.files.cat_file(path)))


def dev_texts(lake: Lake, task: str) -> list[str]:
    return dev["text"].to_pylist() if (dev := dev_set(lake, task)) else []


def fix_dev_set(lake: Lake, task: str, texts: pa.Table, replace: bool = False) -> None:
    """The first one that a lake is given stays."""
    if replace or not lake.files.exists(_path(lake, task)):
        pq.write_table(texts, stored := pa.BufferOutputStream())
        lake.write_file(_path(lake, task), stored.getvalue().to_pybytes())


def _path(lake: Lake, task: str) -> str:
    return lake.path("_dev", f"{task}.parquet")
