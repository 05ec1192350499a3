import gzip
import os
import shutil
from pathlib import Path

import fsspec
import pytest

from registra.errors import UsageError
from registra.outputs import check_file, check_folder, whole_file, whole_folder


def write(output, content):
    with whole_file(output) as file:
        file.write(content)


def write_folder(output, files):
    with whole_folder(output, last="model.json") as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def texts_in(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("[!.]*") if f.is_file()}


@pytest.fixture(params=["local", "object store"])
def place(request, tmp_path):
    return str(tmp_path) if request.param == "local" else f"memory://bucket/{tmp_path.name}"


def save(uri, content):
    with fsspec.open(uri, "wb") as file:
        file.write(content)


def read(uri):
    with fsspec.open(uri) as file:
        return file.read()


def test_own_output_and_an_empty_file_are_written_again(place):
    save(f"{place}/out.jsonl.gz", b"")
    write(f"{place}/out.jsonl.gz", b"first")
    write(f"{place}/out.jsonl.gz", b"second")
    assert gzip.decompress(read(f"{place}/out.jsonl.gz")) == b"second"
    store, path = fsspec.url_to_fs(place)
    assert sorted(Path(name).name for name in store.ls(path, detail=False)) == [
        ".out.jsonl.gz.registra",
        "out.jsonl.gz",
    ]


def test_a_users_file_and_an_edited_output_are_refused(place):
    save(f"{place}/mine.csv", b"mine")
    write(f"{place}/sheet.csv", b"text,label\nsalut,?")
    save(f"{place}/sheet.csv", b"text,label\nsalut,c")
    with pytest.raises(UsageError, match=r"mine\.csv exists, and Registra has no record"):
        write(f"{place}/mine.csv", b"new")
    with pytest.raises(UsageError, match=r"sheet\.csv has changed since"):
        write(f"{place}/sheet.csv", b"new")
    assert (read(f"{place}/mine.csv"), read(f"{place}/sheet.csv")) == (b"mine", b"text,label\nsalut,c")


def test_an_input_and_a_place_in_a_table_are_refused(place):
    write(f"{place}/own.jsonl", b"{}")
    save(f"{place}/corpus/_delta_log/0.json", b"{}")
    with pytest.raises(UsageError, match="is an input"):
        check_file(f"{place}/own.jsonl", [None, f"{place}/own.jsonl"])
    with pytest.raises(UsageError, match="lies in the Delta table"):
        check_file(f"{place}/corpus/language=fr/out.parquet")


def test_a_file_saved_during_the_work_is_kept(tmp_path):
    with pytest.raises(UsageError), whole_file(tmp_path / "out.csv"):
        (tmp_path / "out.csv").write_text("mine")
    assert texts_in(tmp_path) == {"out.csv": "mine"}


def test_a_link_leads_to_its_target_and_a_pipe_is_refused(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "link").symlink_to("mine")
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"link": "no record", "pipe": "a pipe or a device"}.items():
        with pytest.raises(UsageError, match=cause):
            check_file(tmp_path / name)


def test_outputs_copied_to_another_machine_are_still_registras(tmp_path):
    write(tmp_path / "here/out.jsonl", b"old")
    write_folder(tmp_path / "here/model", {"model.json": "old"})
    there = shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copyfile)
    write(there / "out.jsonl", b"new")
    write_folder(there / "model", {"model.json": "new"})
    assert texts_in(there) == {"out.jsonl": "new", "model/model.json": "new"}


def test_a_folder_written_again_loses_its_old_files_and_keeps_the_users(tmp_path):
    write_folder(tmp_path, {"model.json": "old", "fast/weights": "old"})
    (tmp_path / "fast/notes").write_text("mine")
    write_folder(tmp_path, {"model.json": "new", "weights": "new"})
    with pytest.raises(UsageError, match="fast/notes exists"):
        write_folder(tmp_path, {"model.json": "newer", "fast/notes": "newer"})
    assert texts_in(tmp_path) == {"model.json": "new", "weights": "new", "fast/notes": "mine"}


def test_a_users_folder_and_an_edited_one_are_refused(tmp_path):
    write_folder(tmp_path / "model", {"model.json": "old"})
    (tmp_path / "model/model.json").write_text("tuned")
    with pytest.raises(UsageError, match=r"model\.json has changed"):
        check_folder(tmp_path / "model")
    with pytest.raises(UsageError, match="holds model, which Registra has no record"):
        check_folder(tmp_path)


@pytest.mark.parametrize("moves", [0, 1])
def test_a_folder_cut_short_has_no_manifest_and_is_written_again(tmp_path, monkeypatch, moves):
    write_folder(tmp_path, {"model.json": "old", "weights": "old"})
    allowed, replace = [True] * moves, Path.replace
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(Path, "replace", lambda source, target: (allowed.pop(), replace(source, target)))
        write_folder(tmp_path, {"model.json": "new", "weights": "new"})
    assert not (tmp_path / "model.json").exists()
    write_folder(tmp_path, {"model.json": "newer", "weights": "newer"})
    assert texts_in(tmp_path) == {"model.json": "newer", "weights": "newer"}
