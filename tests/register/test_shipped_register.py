"""The sample texts are model-written."""

import subprocess
import sys

import pyarrow as pa
import pytest

from registra.errors import RegistraError
from registra.learning.model import Prediction
from registra.register.corpora import read_corpus
from registra.register.evaluation import evaluate, score
from registra.register.fast import FastModel
from registra.shipped import SHIPPED

FOLDER = SHIPPED / "register"
UNTAUGHT = [
    (
        "HI",
        "Tortilla de patatas. Ingredientes: 4 patatas, 5 huevos, una cebolla, aceite de oliva y sal. Pela las patatas "
        "y córtalas en láminas finas. Calienta el aceite en una sartén y fríelas a fuego lento durante 20 minutos. "
        "Bate los huevos en un bol, añade la sal y mezcla todo. Cuaja la tortilla tres minutos por cada lado y sirve.",
    ),
    (
        "NA",
        "A polícia prendeu na manhã desta terça-feira três homens suspeitos de assaltar um banco no centro de Recife. "
        "Segundo o delegado, o grupo foi localizado após uma denúncia anônima. O governador afirmou ontem, em "
        "entrevista coletiva, que as investigações continuam. Ninguém ficou ferido, informou a secretaria.",
    ),
    (
        "IP",
        "Jual sepatu lari pria terbaru dengan harga murah Rp 249.000. Bahan ringan dan berkualitas tinggi, tersedia "
        "ukuran 39 sampai 44 dalam warna hitam dan biru. Gratis ongkos kirim ke seluruh Indonesia, garansi 30 hari. "
        "Stok terbatas, pesan sekarang di toko kami dan dapatkan diskon 20%!",
    ),
    (
        "IN",
        "花岗岩是一种火成岩，由岩浆在地表以下缓慢冷却形成，主要成分为石英、长石和云母。其名称源于拉丁语，意为颗粒。"
        "花岗岩是大陆地壳的主要组成部分，密度约为每立方厘米2.7克，通常按矿物的比例分为若干类型，广泛分布于各大洲。",
    ),
]


@pytest.fixture(scope="module")
def model():
    return FastModel.load(FOLDER)


def test_it_labels_languages_that_it_has_no_labels_for(model):
    assert [each.label for each in model.predict([text for _, text in UNTAUGHT])] == [code for code, _ in UNTAUGHT]


def test_what_it_cannot_read_is_undetermined(model):
    texts = ["Moien, wéi ass d'Wieder haut de Moien?", "", " 12 345 !", "Hello", None]
    answers = model.predict(texts, ["lb", "en", "en", None, "en"])
    assert [(each.label, each.labels, each.confidence) for each in answers] == [("undetermined", [], None)] * 5


def test_a_text_gets_the_same_numbers_alone_in_a_batch_and_pre_tokenised(model):
    text = UNTAUGHT[0][1]
    [alone] = model.predict([text], ["es"])
    assert model.predict([UNTAUGHT[1][1], text, text.replace(".", " .")], ["pt", "es", "es"])[1:] == [alone, alone]
    assert (alone.label, alone.labels[-1]) == ("HI", "re")


def test_it_is_small_and_scores_without_torch():
    script = (
        "import sys, pathlib, registra.catalog as catalog; "
        f"catalog.load_folder(pathlib.Path({str(FOLDER)!r})).predict(['Hello there'], ['en']); "
        "sys.exit(bool({'torch', 'transformers', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
    assert sum(file.stat().st_size for file in [*FOLDER.iterdir(), *(SHIPPED / "reading").iterdir()]) < 17_000_000


def test_a_damaged_copy_is_refused(tmp_path):
    (tmp_path / "model.json").write_bytes((FOLDER / "model.json").read_bytes())
    (tmp_path / "weights.npz").write_bytes((FOLDER / "weights.npz").read_bytes()[:9999])
    with pytest.raises(RegistraError, match=r"weights\.npz is missing or damaged"):
        FastModel.load(tmp_path)


def test_an_undetermined_text_counts_as_missed():
    corpus = pa.table({"labels": [["NA"], ["NA", "OP"], ["IN"]], "language": ["fr"] * 3})
    answers = [Prediction("NA", ["NA"], 0.9, {"NA": 0.9})] * 2 + [Prediction("undetermined", [], None, {})]
    mean = score(answers, corpus)["mean"]
    assert (mean["f1"], mean["undetermined"]) == pytest.approx((2 * 2 / (4 + 2), 1 / 3))


def test_it_keeps_the_scores_on_its_card(model, data):
    core = read_corpus([data / "registers" / "core" / code for code in ("fi", "fr", "sv", "tr")], "dev")
    fincore = read_corpus([data / "registers" / "fincore2019"], "test", "fi")
    assert evaluate(model, core)["mean"]["f1"] >= 0.69
    assert evaluate(model, fincore)["mean"]["macro_auc"] >= 0.88
    others = evaluate(model, read_corpus([data / "registers" / "other-languages.jsonl.gz"]))
    assert others["mean"]["f1"] >= 0.62
