"""The files of a Delta table: reading them as an Arrow data set, and telling them from others in its folder."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

if TYPE_CHECKING:
    import pyarrow.dataset as ds
    from deltalake import DeltaTable
    from pyarrow.fs import FileSystem

FORMAT_PROPERTY = "registra.format_version"
# As Spark and delta-rs name a data file. On a disk, delta-rs adds "#1" until the file is whole.
_DATA_FILE = re.compile(r"part-\d+-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}[-.]c\d+(?:\.\w+)?\.parquet(?:#\d+)?")


def arrow_dataset(table: "DeltaTable", schema: pa.Schema | None = None) -> "ds.Dataset":
    """The one way to read a Delta table without Spark. Columns of `schema` that a file lacks are null.

    By itself delta-rs gives Arrow a file system written in Python, and that can deadlock: an Arrow thread holds
    the scan's lock and waits for Python's to open a file, while the thread that starts the scan does the reverse."""
    import pyarrow.dataset as ds

    # Older files hold INT96 timestamps, which as nanoseconds would end in 2262.
    options = ds.ParquetReadOptions(coerce_int96_timestamp_unit="us")
    return table.to_pyarrow_dataset(
        filesystem=_native_files(table.table_uri), parquet_read_options=options, schema=schema
    )


def is_data_file(store: Any, path: str, table: "DeltaTable") -> bool:
    """Whether a file that the log does not list was written for this table, by an old commit or a killed one.

    Any Spark job gives its files such names, so the columns decide. An old file lacks the table's newest ones."""
    import pyarrow.parquet as pq

    if not _DATA_FILE.fullmatch(path.rpartition("/")[2]) or not store.isfile(path):
        return False
    with store.open(path, "rb") as file:
        try:
            held = set(pq.read_schema(file).names)
        except pa.ArrowInvalid:  # Its writer was killed before the end, where Parquet names the columns.
            return store.cat_file(path, 0, 4) in (b"PAR1", b"")
    columns = {field.name for field in table.schema().fields}
    return held <= columns and len(held) > len(columns) / 2


def own_file_test(store: Any, folder: str) -> Callable[[str], bool] | None:
    """If the folder is a table of a lake, a function that says whether the file of some name there belongs to it."""
    from deltalake import DeltaTable

    if not store.exists(f"{folder}/_delta_log") or not DeltaTable.is_deltatable(folder):
        return None
    table = DeltaTable(folder)
    if FORMAT_PROPERTY not in table.metadata().configuration:
        return None
    current = set(pa.table(table.get_add_actions())["path"].to_pylist())
    return lambda name: name in current or is_data_file(store, f"{folder}/{name}", table)


def _native_files(uri: str) -> "FileSystem":
    """Arrow's own client for the table's store, set up from the variables that delta-rs reads."""
    from pyarrow import fs

    parts = urlsplit(uri)
    if parts.scheme in ("s3", "s3a"):
        store = fs.S3FileSystem(
            region=_variable("AWS_REGION", "AWS_DEFAULT_REGION"),
            endpoint_override=_variable("AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
            anonymous=_variable("AWS_SKIP_SIGNATURE") == "true",
        )
        path = parts.netloc + unquote(parts.path)
    elif parts.scheme in ("az", "abfs", "abfss"):
        container, _, host = parts.netloc.partition("@")
        store = fs.AzureFileSystem(
            host.partition(".")[0] or _variable("AZURE_STORAGE_ACCOUNT_NAME"),
            account_key=_variable("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCESS_KEY"),
            sas_token=_variable("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"),
        )
        path = container + unquote(parts.path)
    elif parts.scheme == "file":
        store, path = fs.LocalFileSystem(), unquote(parts.path)
    else:
        store, path = fs.FileSystem.from_uri(uri)
    return fs.SubTreeFileSystem(path, store)


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)
