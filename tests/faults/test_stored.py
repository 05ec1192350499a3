"""What an earlier release stored opens whole, what a later one stored is left alone, and no model runs code."""

import json
import pickle
import shutil
import tarfile
from contextlib import suppress
from pathlib import Path

import mlflow
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

from registra import load_model, open_lake
from registra.errors import RegistraError
from registra.lake.store import Lake
from registra.lake.tables import declared_tables
from registra.lake.tables.records import FORGOTTEN
from registra.learning.checkpoints import read_checkpoint
from registra.learning.hub import load_tokenizer
from registra.pipelines.upkeep.check import check
from registra.register.embeddings import load_embeddings
from registra.register.options import RegisterOptions
from registra.register.ready import ReadyModel
from registra.shipped import SHIPPED
from registra.style.encoder import StyleEncoder

from .material import SAMPLE, SECRET, SEED, lines, tiny_encoder
from .scenario import contents


@pytest.fixture
def released(tmp_path):
    """The lake of released/make.py."""
    with tarfile.open(Path(__file__).parent / "released" / "lake.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    lake = tmp_path / "lake"
    for name in json.loads((lake / "stored.json").read_text())["shipped"]:
        shutil.copyfile(SHIPPED / "formality" / Path(name).name, lake / name)
    return lake


def test_the_first_releases_tables_and_models_open_whole(released):
    lake, stored = open_lake(released), json.loads((released / "stored.json").read_text())["rows"]
    assert {name: lake.table(name).num_rows for name in lake.tables()} == stored
    assert all(set(declared_tables()[name].names) <= set(lake.dataset(name).schema.names) for name in stored)
    assert check(lake) == []

    texts = lake.sql("FROM corpus JOIN style_vectors USING (doc_id) WHERE language = 'fr'").to_pydict()
    for task in ("formality", "register"):
        made = load_model(task, released).predict(texts["text"], texts["language"])
        assert [one.label for one in made] == texts[task]
        assert [one.confidence for one in made] == pytest.approx(texts[f"{task}_confidence"], abs=1e-3)
    vectors = load_model(texts["model_version"][0], released).encode(texts["text"])
    assert (vectors * np.array(texts["vector"])).sum(axis=1).min() > 0.99


def test_the_first_releases_lake_is_carried_on_from_its_interrupted_batch(spark, registra, released):
    # The file has moved and is read again, which tells each row its place and its kind.
    renewed = ("source", "key", "kind", "edition", "changed_batch")
    renewed += ("quality", "quality_confidence")  # These are new.
    before = contents(released, without=renewed)
    outcome = registra("run", SAMPLE / "texts" / "texts.jsonl", "--lake", released, "--set=ingest.dataset=sample")
    assert outcome.status == 0, outcome.err
    assert [json.loads(outcome.out)["new"][name] for name in ("rows", "present", "labels")] == [
        1,
        10,
        16,
    ]  # Also quality, and formality beyond French.
    after = contents(released, without=renewed)
    assert all(rows <= after[table] for table, rows in before.items())
    assert [bool(row["formality"] and row["register"]) for row in Lake(released).rows("corpus", text=SECRET)] == [True]
    assert check(Lake(released)) == []


def test_forget_erases_from_a_lake_that_was_made_on_top_of_the_users_files(spark, registra, released):
    shutil.rmtree(released / "_work")
    theirs = [released / name for name in ("inputs/a.csv", "documents/2024/b.txt", "triplets/c.txt", "_work/d.txt")]
    for file in theirs:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    page = next(row for row in Lake(released).rows("corpus") if row["url"])
    outcome = registra("forget", "--url", page["url"], "--lake", released)
    assert outcome.status == 0, outcome.err
    assert [file.read_text() for file in theirs] == ["mine"] * 4
    stored = [pq.read_table(file) for file in released.glob("[!_]*/*.parquet")]
    ids = {name for rows in stored if "doc_id" in rows.column_names for name in rows["doc_id"].to_pylist()}
    assert ids
    assert page["doc_id"] not in ids


@pytest.mark.parametrize(
    "command",
    [
        *("run TEXTS", "run", "self-train --seed SEED", "promote shipped --task formality", "maintain", "status"),
        *("forget --domain example.org", "sql FROM(runs)", "export --output OUT.jsonl", "search", "crawl URLS"),
        *("refresh --set=refresh.inputs=TEXTS", "refresh --set=refresh.inputs=TEXTS --dry-run", "evaluate queries"),
        *("label SEED --task formality", "evaluate formality SEED", "evaluate register LABELLED", "triplets"),
        *("train register LABELLED --set=registers.labels=OP,HI", "train style", "evaluate style", "embed"),
        *("annotate -o OUT.conllu", "status --check"),
        *("report -o OUT.html", "review -o OUT.csv", "similar hello", "stel --output OUT"),
    ],
)
def test_a_lake_from_a_newer_release_is_refused_untouched(registra, tmp_path, command):
    lake = Lake(tmp_path / "lake")
    lake.create(FORGOTTEN)
    lake.set_property(FORGOTTEN, "format_version", "99")
    labelled = lines(
        tmp_path / "train.jsonl", [{"text": SECRET, "labels": code, "lang": "fr"} for code in ("OP", "HI") * 10]
    )
    files = {"TEXTS": SAMPLE / "texts", "SEED": SEED, "OUT": tmp_path / "out", "LABELLED": labelled}
    files["URLS"] = lines(tmp_path / "urls.txt", ["http://127.0.0.1:1/"])
    arguments = command.split()
    for name, path in files.items():
        arguments = [argument.replace(name, str(path)) for argument in arguments]

    def stored():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "lake").rglob("*")}

    before = stored()
    outcome = registra(*arguments, "--lake", lake.uri)
    assert outcome.status == 1
    assert "has table format 99 and this release reads up to 2: upgrade Registra" in outcome.err
    assert stored() == before


def test_a_model_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "model.json").write_text('{"format_version": 3, "kind": "formality", "task": "formality"}')
    with pytest.raises(RegistraError, match="has model format 3 and this release reads up to 2"):
        load_model(tmp_path)


def test_a_save_that_fails_leaves_the_earlier_model(tmp_path, monkeypatch):
    model = load_model("formality")
    model.save(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(type(model.network), "write", lambda *_: 1 / 0)
        model.save(tmp_path)
    assert load_model(tmp_path).predict([SECRET]) == model.predict([SECRET])


class Trap:
    """Code that only leaves a file, as a pickle and as a module."""

    def __init__(self, sign):
        self.sign, self.source = sign, f"open({str(sign)!r}, 'w').close()\n"

    def __reduce__(self):
        return open, (str(self.sign), "w")


@pytest.fixture
def trap(tmp_path, monkeypatch):
    # Unless told otherwise, transformers asks at the terminal whether to run a model's code.
    monkeypatch.setattr("builtins.input", lambda _: "y")
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    yield (trap := Trap(tmp_path / "code ran"))
    assert not trap.sign.exists()


LOADERS = {
    "style": lambda folder: StyleEncoder.pretrained(str(folder)),
    "embeddings": lambda folder: load_embeddings(str(folder)),
    "classifier": lambda folder: ReadyModel.from_hub(str(folder), RegisterOptions()),
}


@pytest.mark.parametrize("load", LOADERS.values(), ids=LOADERS)
@pytest.mark.parametrize("how", ["own classes", "pickled weights"])
def test_a_hub_folder_runs_no_code(trap, tmp_path, load, how):
    folder = tiny_encoder(tmp_path / "encoder")
    if how == "own classes":
        classes = dict.fromkeys(("AutoConfig", "AutoModel", "AutoModelForSequenceClassification"), "own.Own")
        (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
        (folder / "own.py").write_text(trap.source)
    else:
        (folder / "model.safetensors").unlink()
        torch.save({"weight": trap}, folder / "pytorch_model.bin")
    with pytest.raises(RegistraError, match="cannot load"):
        load(folder)


def test_a_sentence_transformers_folder_cannot_ask_for_unpickling_or_an_activation_of_its_own(
    trap, tmp_path, monkeypatch
):
    folder = tiny_encoder(tmp_path / "encoder")
    (folder / "model.safetensors").unlink()
    torch.save({"weight": trap}, folder / "pytorch_model.bin")
    (folder / "sentence_bert_config.json").write_text(json.dumps({"model_args": {"weights_only": False}}))
    with pytest.raises(RegistraError, match="hold code"):
        StyleEncoder.pretrained(str(folder))
    (folder / "own.py").write_text(trap.source)
    monkeypatch.syspath_prepend(folder)
    lines(folder / "dense" / "config.json", [{"in_features": 16, "out_features": 4, "activation_function": "own.Own"}])
    lines(folder / "modules.json", [[{"type": "Transformer", "path": ""}, {"type": "Dense", "path": "dense"}]])
    with pytest.raises(RegistraError, match="Dense module is of a kind that Registra does not have"):
        StyleEncoder.pretrained(str(folder))


def test_a_tokenizer_and_a_sentence_transformers_module_run_no_code(trap, tmp_path):
    folder = tiny_encoder(tmp_path / "encoder")
    (folder / "own.py").write_text(trap.source)
    modules = [{"type": "sentence_transformers.models.Transformer", "path": ""}, {"type": "own.Own", "path": ""}]
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(RegistraError, match="Own module is of a kind that Registra does not have"):
        StyleEncoder.pretrained(str(folder))
    own = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", "own.Own"]}}
    (folder / "tokenizer_config.json").write_text(json.dumps(own))
    (folder / "config.json").unlink()
    with suppress(RegistraError):
        load_tokenizer(folder)


@pytest.mark.parametrize(("task", "weights"), [("formality", "ngrams.npz"), ("register", "weights.npz")])
def test_a_registra_folder_runs_no_code(trap, tmp_path, monkeypatch, task, weights):
    folder = shutil.copytree(SHIPPED / task, tmp_path / task)
    with np.load(folder / weights) as arrays:
        names = arrays.files
    np.savez(folder / weights, **{name: np.array([trap], object) for name in names})
    with pytest.raises(RegistraError, match="damaged"):
        load_model(folder)
    (folder / "own.py").write_text(trap.source)
    monkeypatch.syspath_prepend(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 1, "task": task, "kind": "own:Own"}))
    with pytest.raises(RegistraError, match="unknown kind"):
        load_model(folder)


def test_a_checkpoint_runs_no_code(trap, tmp_path):
    (path := tmp_path / "checkpoint.safetensors").write_bytes(pickle.dumps(trap))
    with pytest.raises(RegistraError, match="is damaged"):
        read_checkpoint(str(path))


def test_a_model_in_mlflow_runs_no_code(trap, released, tmp_path):
    (module := tmp_path / "own.py").write_text(trap.source)
    parts = {"loader_module": "own", "code_paths": [str(module)], "data_path": str(SHIPPED / "formality")}
    mlflow.pyfunc.save_model(str(tmp_path / "packed"), pip_requirements=[], **parts)
    client = mlflow.MlflowClient(*[f"sqlite:///{released}/mlflow.db"] * 2)
    number = client.create_model_version("registra-formality", (tmp_path / "packed").as_uri()).version
    assert load_model(f"models:/registra-formality/{number}", released).predict([SECRET])[0].label == "casual"
