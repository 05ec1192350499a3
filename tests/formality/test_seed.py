from collections import Counter

import pytest

from registra.errors import RegistraError
from registra.formality import FORMALITY
from registra.formality.lexicon import Lexicon
from registra.formality.options import FormalityOptions
from registra.learning.method import method_of

THREE = ("casual", "neutral", "formal")
read_seed = method_of(FORMALITY).read_seed


def prepare_seed(path, options, lexicon=None):
    return method_of(FORMALITY).seed(read_seed(path, 0), options, 0, lexicon)


def sentence(number):
    return f"Voici le texte que nous avons écrit pour la page {number}."


def seed_file(folder, rows, header="text,label"):
    path = folder / "seed.csv"
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path


def ten_of_each(labels, repeats=1):
    return [f"{' '.join([sentence(n)] * repeats)},{labels[n % len(labels)]}" for n in range(10 * len(labels))]


def splits_by_id(path, seed=0):
    return {example.id: example.split for example in read_seed(path, seed)}


def test_each_label_is_split_40_20_40_whatever_its_letter_case(tmp_path):
    examples = read_seed(seed_file(tmp_path, ten_of_each(("Casual", "FORMAL", "None"))), 0)
    assert Counter((each.label, each.split) for each in examples) == {
        (label, split): count
        for label in ("casual", "formal", "undetermined")
        for split, count in (("train", 4), ("dev", 2), ("test", 4))
    }


def test_the_split_follows_the_random_seed_but_not_the_order_or_repeats_of_rows(tmp_path):
    rows = ten_of_each(THREE)
    first = splits_by_id(seed_file(tmp_path, rows))
    assert splits_by_id(seed_file(tmp_path, [rows[0].replace(" ", "\xa0"), *reversed(rows), ","])) == first
    assert splits_by_id(seed_file(tmp_path, rows), seed=1) != first


def test_given_ids_and_splits_are_kept(tmp_path):
    cells = ("a,Train,1", "b,train,2", "a,Validation,3", "b,TEST,4")
    path = seed_file(tmp_path, [f"{sentence(n)},{rest}" for n, rest in enumerate(cells)], "Text,Label,Split,ID")
    assert splits_by_id(path) == {"1": "train", "2": "train", "3": "dev", "4": "test"}


@pytest.mark.parametrize(
    ("last", "problem"),
    [
        (",a,train,9", "line 6: no text"),
        ("Un autre texte.,,train,9", "line 6: no label"),
        ("Un autre texte.,a,,9", "line 6: no split"),
        ("Un autre texte.,a,holdout,9", "line 6: the split is 'holdout'"),
        ("Un autre texte.,a,train,2", "line 6: line 3 has the id '2'"),
        ("Un autre texte.,aa,test,9", "line 6: no text in train has the label 'aa'"),
        (f"{sentence(0)},a,test,9", "line 6: line 2 has this text with another label or split"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, last, problem):
    rows = [f"{sentence(n)},{rest}" for n, rest in enumerate(("a,train,1", "b,train,2", "a,dev,3", "b,test,4"))]
    with pytest.raises(RegistraError, match=f"seed.csv, {problem}"):
        read_seed(seed_file(tmp_path, [*rows, last], "text,label,split,id"), 0)


@pytest.mark.parametrize(
    ("header", "rows", "problem"),
    [
        ("text,label", [], "no labelled text"),
        ("text,label", ten_of_each(("a", "none")), "two labels or more"),
        ("text,label", [*ten_of_each(THREE), "Un autre texte.,forml"], "line 32: the label 'forml'"),
        ("text,label,split", ten_of_each(("a,train", "b,train", "a,test")), "no text in dev"),
        ("text,label", [f"This is what we wrote about the weather on day {n}.,{n % 2}" for n in range(8)], "French"),
    ],
)
def test_a_seed_that_cannot_train_a_model_is_refused(tmp_path, header, rows, problem):
    with pytest.raises(RegistraError, match=problem):
        read_seed(seed_file(tmp_path, rows, header), 0)


def pages(table):
    return {name.split(":")[0] for name in table["id"].to_pylist() if name.startswith("pool-")}


def test_web_passages_and_excerpts_widen_train_and_dev_but_not_test(tmp_path):
    seed = prepare_seed(seed_file(tmp_path, ten_of_each(THREE, repeats=20)), FormalityOptions())
    assert seed.train.column_names == ["id", "label", "weight", "given", *seed.inputs.names]
    assert len(pages(seed.train)) > len(pages(seed.dev)) > 100
    assert not pages(seed.train) & pages(seed.dev)
    assert seed.test.num_rows == 12
    own = [name for name in seed.train["id"].to_pylist() if not name.startswith(("pool-", "sentence-"))]
    assert Counter(name.endswith("#excerpt") for name in own) == {False: 12, True: 12}
    assert not any("#" in name for name in seed.dev["id"].to_pylist())


def test_the_paper_preset_takes_the_seed_as_it_is(tmp_path):
    path = seed_file(tmp_path, ten_of_each(THREE, repeats=20))
    seed = prepare_seed(path, FormalityOptions(**FormalityOptions.PAPER))
    assert (seed.train.num_rows, seed.dev.num_rows, seed.test.num_rows) == (12, 6, 12)


def test_another_label_set_is_not_widened(tmp_path):
    seed = prepare_seed(seed_file(tmp_path, ten_of_each(("casual", "formal"))), FormalityOptions())
    assert (seed.train.num_rows, seed.dev.num_rows) == (8, 4)


@pytest.mark.parametrize("widened", [True, False])
def test_rows_made_with_two_lexicons_are_never_mixed(tmp_path, widened):
    lexicon = Lexicon.from_entries(Lexicon.shipped().entries.slice(1))
    options = FormalityOptions(web_passages=widened)
    seed = prepare_seed(seed_file(tmp_path, ten_of_each(THREE)), options, lexicon.entries)
    assert (lexicon.version in seed.inputs.version) is not widened
    assert bool(pages(seed.train)) is widened
