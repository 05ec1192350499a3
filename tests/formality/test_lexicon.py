import gzip
import json

import pyarrow.parquet as pq
import pytest

from registra.errors import RegistraError
from registra.formality.features import Featurizer
from registra.formality.lexicon import Lexicon
from registra.formality.morphology import Can, Flags
from registra.lake.store import Lake
from registra.pipelines.lexicon import lake_lexicon, read_lexicon
from registra.shipped import SHIPPED


def entry(word, pos, *senses, **more):
    senses = [{"tags": tags.split()} if isinstance(tags, str) else tags for tags in senses]
    return {"word": word, "lang_code": "fr", "pos": pos, "senses": senses, **more}


RECORDS = [
    {"word": "dude", "lang_code": "en", "pos": "noun", "senses": [{"tags": ["slang"]}], "from": "fr"},
    entry("bagnole", "noun", "familiar", "slang"),
    entry("caisse", "noun", "", "", "", "colloquial"),
    entry("boucher", "noun", "", "slang"),
    entry("boucher", "verb", ""),
    entry("luire", "verb", "literary"),
    entry("courroux", "noun", "", tags=["formal"]),
    entry("zouzer", "verb", "slang"),
    entry("zouzait", "verb", {"tags": ["form-of"], "form_of": [{"word": "zouzer"}]}),
    entry("taper dans l’œil", "verb", "familiar"),
    entry("se barrer", "verb", "slang"),
    entry("un", "article", "", "familiar"),
    entry("dqp", "adv", {"raw_tags": ["Langage SMS"]}),
    entry("splotch", "onomatopoeia", ""),
    entry("venir", "verb", "", "", "Anglicism"),
    {"title": "a redirect", "redirect": "fr"},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
LEFFF = (
    "bagnoles\tnc\tbagnole\tfp\nfinir\tv\tfinir\tW\nfinissant\tv\tfinir\tG\npartais\tv\tpartir\tI12s\n"
    "Paris\tnp\tParis\tms\n=\tv\tégaler\tP3s\nparce que\tcsu\tparce que\t\n"
)


@pytest.fixture(scope="module")
def wiktionary(tmp_path_factory):
    path = tmp_path_factory.mktemp("wiktionary") / "extract.jsonl.gz"
    path.write_bytes(gzip.compress(LINES.encode()))
    return path


@pytest.fixture(scope="module")
def lexicon(wiktionary):
    return read_lexicon(str(wiktionary))


@pytest.mark.parametrize(
    ("name", "form", "weight"),
    [
        ("casual", "bagnoles", 1),
        ("casual", "caisses", 1 / 4),
        ("casual", "bouchers", 1 / 2),
        ("casual", "boucher", 1 / 3),
        ("casual", "bouchait", None),
        ("casual", "zouzait", 1),
        ("casual", "tapaient dans l' oeil", 1),
        ("casual", "me barre", 1),
        ("casual", "barre", None),
        ("casual", "un", None),
        ("casual", "dude", None),
        ("formal", "courroux", 1),
        ("formal", "luisait", 1),
        ("formal", "lui", None),
        ("sms", "dqp", 1),
        ("onomatopoeia", "splotch", 1),
        ("anglicism", "venir", None),
        ("animal", "agneaux", 1),
    ],
)
def test_a_form_weighs_its_share_of_marked_senses(lexicon, name, form, weight):
    assert lexicon.weights()[name].get(form) == weight


def test_strict_entries_are_headwords_as_written(lexicon):
    assert lexicon.strict_entries("casual") == ["bagnole", "se barrer", "taper dans l’œil", "zouzer"]
    assert lexicon.strict_entries("formal") == ["courroux", "luire"]


def test_features_use_the_weights_and_the_version_follows_them(lexicon):
    featurizer = Featurizer(lexicon)
    row = dict(zip(featurizer.names, featurizer.transform(["Deux caisses, deux bagnoles."])[0], strict=True))
    assert (row["casual_words"], row["strictly_casual_words"]) == (1.25 / 4, 1 / 4)
    assert featurizer.version != Featurizer().version


def test_the_command_saves_a_lexicon_with_the_given_lefff(registra, wiktionary, tmp_path):
    (tmp_path / "lefff.mlex").write_text(LEFFF, encoding="utf-8")
    outcome = registra("lexicon", wiktionary, "--lefff", tmp_path / "lefff.mlex", "--output", tmp_path / "out")
    assert outcome.status == 0
    saved = Lexicon.load(tmp_path / "out")
    flags = Flags(saved.morphology)
    assert json.loads(outcome.out)["version"] == saved.version
    assert json.loads(outcome.out)["lists"]["formal"] == {"words": 2, "strict_words": 2, "phrases": 0, "forms": 2}
    assert "bagnoles" in saved.weights()["casual"]
    assert flags["finir"] == Can.KNOWN | Can.INFINITIVE | Can.SECOND_GROUP
    assert flags["partais"] == Can.KNOWN | Can.IMPERFECT | Can.THIRD_GROUP
    assert [flags[form] for form in ("parce", "paris", "=", "caisses")] == [Can.KNOWN, 0, 0, 0]


def test_a_lake_keeps_its_own_lexicon_and_commits_it_once(registra, wiktionary, lexicon, tmp_path):
    lake = Lake(tmp_path)
    assert lake_lexicon(lake) is Lexicon.shipped()
    versions = set()
    for _ in range(2):
        assert registra("lexicon", wiktionary, "--lake", tmp_path).status == 0
        versions.add(lake.delta("lexicon").version())
    assert len(versions) == 1
    assert lake_lexicon(lake).version == lexicon.version
    assert [(row["entry"], row["weight"]) for row in lake.rows("lexicon", form="caisses")] == [("caisse", 0.25)]


def test_a_file_saved_on_windows_gives_the_same_lexicon(lexicon, tmp_path):
    (tmp_path / "extract.jsonl").write_text(f"\n{LINES}\n", encoding="utf-16", newline="\r\n")
    assert read_lexicon(str(tmp_path / "extract.jsonl")).version == lexicon.version


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"word,tag\nbagnole,slang\n", "line 1: not a kaikki record"),
        (LINES.encode() + b'{"word": "mec", "lang_code": "fr", "sen', "line 17: not a kaikki record"),
        (b'{"word": "mec", "lang_code": "fr", "senses": 3}\n', "line 1: not a kaikki record"),
        (b'{"word": "dude", "lang_code": "en"}\n', "no French entry"),
        ('{"word": "été"}\n'.encode("latin-1"), "line 1: not UTF-8"),
        (gzip.compress(LINES.encode())[:-30], "extract"),
    ],
    ids=["csv", "cut line", "wrong shape", "other language", "latin-1", "cut archive"],
)
def test_a_wrong_extract_is_named_and_nothing_is_written(registra, tmp_path, content, message):
    (tmp_path / "extract").write_bytes(content)
    outcome = registra("lexicon", tmp_path / "extract", "--output", tmp_path / "out")
    assert outcome.status == 1
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_wrong_lefff_is_named(registra, wiktionary, tmp_path):
    outcome = registra("lexicon", wiktionary, "--lefff", wiktionary, "--output", tmp_path)
    assert outcome.status == 1
    assert "line 1: expected form, category, lemma" in outcome.err


def test_the_command_needs_a_destination(registra, wiktionary):
    assert registra("lexicon", wiktionary).status == 2


def test_a_missing_or_foreign_folder_is_refused(lexicon, tmp_path):
    with pytest.raises(RegistraError, match="missing or damaged"):
        Lexicon.load(tmp_path)
    pq.write_table(lexicon.entries, tmp_path / "entries.parquet")
    with pytest.raises(RegistraError, match="not in this release's format"):
        Lexicon.load(tmp_path)


def test_real_kaikki_records_are_read(data, tmp_path):
    real = (data / "french" / "kaikki-real.jsonl").read_text(encoding="utf-8")
    (tmp_path / "extract.jsonl").write_text(real + LINES, encoding="utf-8")
    manger = next(record for record in map(json.loads, real.splitlines()) if record["word"] == "manger")
    casual = [sense for sense in manger["senses"] if {"familiar", "slang", "colloquial"} & set(sense.get("tags", ()))]
    weights = read_lexicon(str(tmp_path / "extract.jsonl")).weights()["casual"]
    assert weights["mangeait"] == len(casual) / len(manger["senses"])


def test_the_shipped_tables_are_small_and_what_the_command_builds(data):
    assert sum((SHIPPED / "formality" / f"{name}.parquet").stat().st_size for name in ("entries", "forms")) < 2_000_000
    built = read_lexicon(str(data / "french" / "wiktionary.jsonl.gz"), str(data / "french" / "lefff.mlex.xz"))
    assert built.version == Lexicon.shipped().version
