import json
import os
import struct
import zlib

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from registra.errors import UsageError
from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.records import UnreadableInput
from registra.sources.splits import plan_splits, read_split


@pytest.fixture
def folder(tmp_path):
    names = [
        "b.warc.gz",
        "a [1] é.csv",
        "sub/c.jsonl.zst",
        "sub/photo.png",
        "_SUCCESS",
        ".cache/d.txt",
        "lake/archives/000001-0-0000.warc.gz",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text("content")
    return tmp_path


def names(*patterns, **settings):
    return [(file.name, file.format) for file in list_inputs(patterns, **settings)]


@pytest.mark.parametrize("pattern", ["", "/", "/*", "/**"])
def test_a_folder_gives_its_known_files_in_order_but_not_the_lake(folder, caplog, pattern):
    assert names(f"{folder}{pattern}", skip=str(folder / "lake")) == [("a [1] é", "csv"), ("b", "warc"), ("c", "jsonl")]
    assert "passed over 1 of unknown format: photo.png" in caplog.text


def test_a_file_is_listed_once_however_it_is_reached(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "sub/loop").symlink_to(folder / "sub")
    files = list_inputs(["sub", "./sub/../sub/c.jsonl.zst", f"file://{folder}/sub/*.zst", "a [1] é.csv"])
    assert [file.uri for file in files] == [f"{folder}/a [1] é.csv", f"{folder}/sub/c.jsonl.zst"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("gone.csv", "matches no file"), ("*.tsv", "matches no file"), ("sub/*.png", "known format")],
)
def test_a_pattern_that_gives_nothing_is_refused(folder, pattern, message):
    with pytest.raises(UsageError, match=message):
        list_inputs([folder / "b.warc.gz", folder / pattern])


def test_a_named_file_of_unknown_format_is_unreadable_until_the_format_is_set(folder, read):
    with pytest.raises(UnreadableInput, match=r"photo\.png: unknown format; set ingest\.format"):
        read(folder / "sub/photo.png")
    assert read(folder / "sub/photo.png", format="text")[0].text == "content"


def test_the_fingerprint_follows_the_file_also_through_a_link(folder):
    (folder / "link.csv").symlink_to(folder / "a [1] é.csv")
    before = list_inputs([folder / "*.csv"])
    assert list_inputs([folder / "*.csv"]) == before
    os.utime(folder / "a [1] é.csv", (1, 1))
    assert not {file.fingerprint for file in before} & {file.fingerprint for file in list_inputs([folder / "*.csv"])}


@pytest.mark.parametrize("change", [lambda path: path.unlink(), lambda path: path.write_text('{"text": "shorter"}')])
def test_a_file_that_changes_after_it_was_listed_is_unreadable(write, tmp_path, change):
    path = write("a.jsonl", '{"text": "a line"}\n' * 10)
    splits = plan_splits(list_inputs([path])[0], 50, str(tmp_path), ReadOptions())
    change(path)
    with pytest.raises(UnreadableInput, match=r"a\.jsonl"):
        list(read_split(splits[-1], ReadOptions()))


def test_uris_are_listed_split_and_read(write):
    store = fsspec.filesystem("memory")
    lines = "".join(f'{{"text": "{number}"}}\n' for number in range(50))
    for name in ("a.jsonl", "b.jsonl.gz"):
        store.pipe(f"/bucket/in/{name}", write(name, lines).read_bytes())
    files = list_inputs(["memory://bucket/in"])
    splits = [split for file in files for split in plan_splits(file, 100, "memory://bucket/scratch", ReadOptions())]
    texts = [record.text for split in splits for record in read_split(split, ReadOptions())]
    store.rm("/bucket", recursive=True)
    assert len(splits) > 10
    assert texts == [str(number) for number in range(50)] * 2


def test_a_delta_table_gives_its_current_rows_and_later_only_new_files(tmp_path, read):
    table = tmp_path / "my posts"
    write_deltalake(table, pa.table({"text": ["one", "two"], "topic": ["é: 5%", "gone"]}), partition_by="topic")
    DeltaTable(table).delete("topic = 'gone'")
    (first,) = list_inputs([table])
    write_deltalake(table, pa.table({"text": ["three"], "topic": ["new"]}), mode="append")
    assert first in list_inputs([tmp_path])
    assert list_inputs([tmp_path / "**"]) == list_inputs([table])
    assert first.name == "my posts"
    assert sorted((record.text, record.metadata["topic"]) for record in read(table)) == [
        ("one", "é: 5%"),
        ("three", "new"),
    ]


def commit(table, version, *actions):
    (table / "_delta_log").mkdir(exist_ok=True, parents=True)
    (table / f"_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def test_deletion_vectors_and_mapped_columns_are_honoured(tmp_path, read):
    """The table is written as the Delta protocol describes it, since delta-rs writes neither feature."""
    features = ["deletionVectors", "columnMapping"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    fields = [
        {"name": name, "type": "string", "nullable": True}
        | {"metadata": {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}}
        for number, name in enumerate(["text", "topic"], 1)
    ]
    metadata = {
        "id": "1",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["topic"],
        "configuration": {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "2"},
    }
    pq.write_table(pa.table({"col-1": ["kept", "deleted", "also kept"]}), tmp_path / "a.parquet")
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack("<IIHHIH", 12346, 1, 0, 0, 16, 1)  # only row 1
    (tmp_path / "dv.bin").write_bytes(
        b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    )
    vector = {"storageType": "p", "pathOrInlineDv": (tmp_path / "dv.bin").as_uri(), "offset": 1}
    file = {"path": "a.parquet", "size": (tmp_path / "a.parquet").stat().st_size, "partitionValues": {"col-2": "x"}}
    file |= {"modificationTime": 0, "dataChange": True, "stats": '{"numRecords": 3}'}
    file["deletionVector"] = vector | {"sizeInBytes": len(bitmap), "cardinality": 1}
    commit(tmp_path, 0, {"protocol": protocol}, {"metaData": metadata}, {"add": file})
    assert [(record.text, record.metadata) for record in read(tmp_path)] == [
        ("kept", {"topic": "x"}),
        ("also kept", {"topic": "x"}),
    ]


def test_a_part_of_the_lake_is_read_when_it_is_asked_for(folder):
    assert names(folder / "sub", skip=str(folder)) == [("c", "jsonl")]
