"""What only a real run can show: odd paths, small refreshes, and executors that lack a package."""

import sys
from unittest import mock

import pytest

from registra import open_lake
from registra.lake.store import Lake
from registra.pipelines.corpus import labelling
from registra.shipped import SHIPPED
from registra.spark.shipping import Shipment

TEXTS = ["Salut, ça va ? On se voit demain au marché.", "Veuillez agréer, Madame, mes salutations distinguées."]


def test_small_refreshes_between_odd_paths_leave_one_file_a_table(spark, registra, tmp_path, monkeypatch):
    home = tmp_path / "Données (copie) 100% a%20b #1"
    (inbox := home / "reçu [2024] {x}").mkdir(parents=True)
    monkeypatch.setattr(labelling, "COMPACT_FROM_FILES", 2)
    for number, text in enumerate(TEXTS):
        (inbox / f"été [{number}] 5%.csv").write_text(f"ID;Text\n1;{text}\n2;{text}\n", "utf-8-sig")
        outcome = registra("run", inbox / "*.csv", "--lake", home / "lac é")
        assert outcome.status == 0, outcome.err

    assert open_lake(home / "lac é").sql("SELECT DISTINCT dataset, text FROM corpus ORDER BY 1").to_pylist() == [
        {"dataset": f"été [{number}] 5%", "text": text} for number, text in enumerate(TEXTS)
    ]
    tables = Lake(home / "lac é").tables()
    assert {len(tables[name].file_uris()) for name in ("documents", "segments", "labels", "corpus", "inputs")} == {1}
    assert [path.name for path in tmp_path.iterdir()] == [home.name]


def test_a_lake_s_path_that_delta_cannot_take_is_refused(registra, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[0])
    outcome = registra("run", tmp_path / "a.txt", "--lake", tmp_path / "lake [1]")
    assert outcome.status == 2
    assert "cannot hold [ or ]" in outcome.err


def test_an_executor_names_the_package_that_it_lacks(spark):
    shipment = Shipment("never loaded before", SHIPPED / "register")

    def load_without_sentencepiece(_):
        with mock.patch.dict(sys.modules, sentencepiece=None):
            for name in ("registra.register.fast", "registra.learning.reading", "registra.learning.subwords"):
                sys.modules.pop(name, None)
            shipment.load()

    with pytest.raises(Exception, match=r"RegistraError: .*needs the package sentencepiece.*install"):
        spark.sparkContext.parallelize([0], 1).foreach(load_without_sentencepiece)
