import pytest

from registra.stages.corpus import document_labels


@pytest.mark.spark35
def test_a_document_takes_the_formality_of_most_of_its_body(spark):
    rows = [
        ("mixed", "body", 300, "casual", 0.9),
        ("mixed", "body", 200, "formal", 0.2),
        ("mixed", "body", 200, "formal", 0.3),
        ("mixed", "comments", 5000, "casual", 1.0),
        ("german", "body", 900, None, None),
        ("german", "body", 100, "casual", 0.9),
    ]
    segments = [(name, str(at), part, length) for at, (name, part, length, _, _) in enumerate(rows)]
    labels = [
        (str(at), label, max(casual, 1 - casual), {"casual": casual, "formal": 1 - casual}, 1 - casual / 2)
        for at, (_, _, _, label, casual) in enumerate(rows)
        if label
    ]
    found = document_labels(
        spark.createDataFrame(segments, "doc_id string, segment_id string, part string, length int"),
        spark.createDataFrame(
            labels, "segment_id string, label string, confidence double, probabilities map<string,double>, score double"
        ),
    )
    # (300 * 0.1 + 200 * 0.8 + 200 * 0.7) / 700, and (300 * 0.55 + 200 * 0.9 + 200 * 0.85) / 700
    assert [tuple(row) for row in found.where("label IS NOT NULL").collect()] == [("mixed", "formal", 0.4714, 0.7357)]
