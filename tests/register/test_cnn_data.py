from collections import Counter

import pyarrow as pa
import pytest

from registra.errors import RegistraError
from registra.register.cnn.data import paper_splits, stratified_sample, without_hybrids
from registra.register.scheme import PAPER_CLASSES


def corpus(*rows):
    return pa.Table.from_pylist(
        [
            {"source": "core.tsv", "line": line, "labels": labels.split(), "text": text}
            for line, (labels, text) in enumerate(rows, 1)
        ]
    )


def texts_of(**counts):
    return [(code, f"text {code} {n}") for code, count in counts.items() for n in range(count)]


def counts(texts):
    return Counter(PAPER_CLASSES[label] for label in texts["label"].to_pylist())


UNEVEN = texts_of(NA=100, IN=20, OP=10, ID=10, HI=10, IP=10)


def test_hybrids_and_rare_registers_are_left_out():
    rows = [("NA ne sr", "a"), ("NA OP", "b"), ("LY", "c"), ("SP it", "d"), ("MT IP", "e"), ("IP", "f")]
    kept = without_hybrids(corpus(*rows))
    assert kept["text"].to_pylist() == ["a", "f"]
    assert counts(kept) == {"NA": 1, "IP": 1}


def test_each_register_is_split_70_10_20():
    splits = paper_splits(corpus(*UNEVEN), seed=0)
    parts = [splits.train, splits.dev, splits.test]
    assert [[counts(part)[code] for part in parts] for code in ("NA", "IN", "HI")] == [
        [70, 10, 20],
        [14, 2, 4],
        [7, 1, 2],
    ]
    assert sorted(line for part in parts for line in part["line"].to_pylist()) == list(range(1, 161))
    assert paper_splits(corpus(*UNEVEN), seed=0).test == splits.test != paper_splits(corpus(*UNEVEN), seed=1).test


def test_a_test_text_stays_out_of_training_although_cut_and_tokenised_differently():
    test = corpus(*[(code, code) for code in PAPER_CLASSES], ("NA", "Hei , maailma ! Se on hyvä päivä . Loppu ."))
    splits = paper_splits(corpus(*UNEVEN, ("NA", "Uutta. Hei, maailma! Se on hyvä päivä. Lo")), 0, test)
    assert splits.train["line"].to_pylist() == list(range(1, 161))
    assert (len(splits.dev), len(splits.test)) == (0, 7)


def test_a_register_without_examples_is_refused():
    with pytest.raises(RegistraError, match=r"no example of HI in core\.tsv \(lines"):
        paper_splits(corpus(*[row for row in UNEVEN if row[0] != "HI"], ("HI OP", "a hybrid")), 0)


def test_samples_are_stratified_and_nested():
    texts = without_hybrids(corpus(*UNEVEN))
    small, large = (stratified_sample(texts, share, seed=3) for share in (0.1, 0.5))
    assert counts(small) == {"NA": 10, "IN": 2, "OP": 1, "ID": 1, "HI": 1, "IP": 1}
    assert set(small["line"].to_pylist()) < set(large["line"].to_pylist())
