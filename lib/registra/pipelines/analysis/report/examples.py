"""Example texts of each label, and what marks that label in a sample of the corpus."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from registra.catalog import Explainer
from registra.lake.store import Lake
from registra.learning.model import Prediction
from registra.learning.task import UNDETERMINED, Task
from registra.pipelines.analysis.report.legend import in_order
from registra.pipelines.analysis.samples import documents_by_id, opening

LABELS_SHOWN = 12
# The documents of each label that are read. Explaining one takes far longer than counting its words.
_SAMPLED, _EXPLAINED = 200, 60
EXAMPLES_SHOWN, MARKS_SHOWN, WORDS_SHOWN = 2, 5, 6
_READ_CHARACTERS, _SHOWN_CHARACTERS = 1000, 300
_KEYWORDS, _LEAST_KEYWORD_TEXTS = 12, 3

Document = dict[str, Any]
Sample = dict[str, list[Document]]
"""By label."""
Cause = dict[str, Any]
"""One of the `features` of an explanation."""


@dataclass(frozen=True)
class Mark:
    description: str
    effect: float
    is_low: bool
    """Whether the label's texts have less of it than is typical."""
    words: list[str]


@dataclass(frozen=True)
class Example:
    document: Document
    pieces: list[str]
    """Its opening, in which every second piece is a marked word."""


@dataclass(frozen=True)
class Portrait:
    label: str
    examples: list[Example]
    marks: Sequence[Mark] = ()
    keywords: Sequence[str] = ()


def sample_labels(lake: Lake, tasks: Sequence[Task], language: str | None) -> dict[str, Sample]:
    """By task, for its commonest labels. First come texts in this language, then long and sure ones."""
    ids: dict[str, dict[str, list[str]]] = {}
    for task in tasks:
        order = f"""4 * (language IS DISTINCT FROM ?)::INT + 2 * (coalesce(word_count, 0) < 25)::INT
            + (coalesce({task.column("confidence")}, 0) < 0.7)::INT + hash(doc_id) / 2 ** 65"""
        query = f"""SELECT "{task.name}", min_by(doc_id, {order}, {_SAMPLED}) FROM corpus
            WHERE "{task.name}" != '{UNDETERMINED}' GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {LABELS_SHOWN}"""
        ids[task.name] = dict(zip(*lake.sql(query, [language]).to_pydict().values(), strict=True))
    wanted = [doc_id for labels in ids.values() for group in labels.values() for doc_id in group]
    columns = ["title", "url", "community", "dataset", "language", *(str(task.column("confidence")) for task in tasks)]
    found = documents_by_id(lake, wanted, columns, _READ_CHARACTERS)
    return {
        task: {label: [found[doc_id] for doc_id in group if doc_id in found] for label, group in labels.items()}
        for task, labels in ids.items()
    }


def explained_portraits(task: Task, sample: Sample, classes: Sequence[str], explain: Explainer) -> list[Portrait]:
    """A label's marks are the features with the largest mean effect on its probability."""
    portraits = []
    for label in in_order(sample, task):
        documents, as_labelled = sample[label][:_EXPLAINED], Prediction(label, [label], 1, {label: 1})
        causes: dict[str, list[Cause]] = defaultdict(list)
        examples = []
        for document in documents:
            explanation = explain(document["text"], document["language"], as_labelled) if label in classes else None
            found = explanation["features"] if explanation else []
            for cause in found:
                causes[cause["description"]].append(cause)
            drivers = [cause for cause in found if cause["effect"] > 0 and cause["value"] > cause["typical"]]
            examples.append(_example(document, [word for cause in drivers[:MARKS_SHOWN] for word in cause["words"]]))
        marks = sorted((_mark(name, each, len(documents)) for name, each in causes.items()), key=lambda m: -m.effect)
        portraits.append(Portrait(label, _clearest(examples, task), marks=marks[:MARKS_SHOWN]))
    return portraits


def keyword_portraits(task: Task, sample: Sample) -> list[Portrait]:
    """A label's keywords occur in more of its texts than in those of the others, in one language."""
    portraits = []
    words = {each["doc_id"]: set(_words(each["text"])) for documents in sample.values() for each in documents}
    for label, documents in sample.items():
        language = documents[0]["language"]
        own = [words[each["doc_id"]] for each in documents if each["language"] == language]
        rest = [each for other, group in sample.items() if other != label for each in group]
        keywords = keywords_of(own, [words[each["doc_id"]] for each in rest if each["language"] == language])
        examples = [_example(each, keywords) for each in documents if each["language"] == language]
        portraits.append(Portrait(label, _clearest(examples, task), keywords=keywords))
    return portraits


def keywords_of(own: Sequence[set[str]], others: Sequence[set[str]]) -> list[str]:
    """By the share of texts that have the word, times the log of its ratio to the others' share."""
    here, there = (Counter(word for words in group for word in words) for group in (own, others))

    def keyness(word: str) -> float:
        share = here[word] / len(own)
        return share * math.log(share / ((there[word] + 1) / (len(others) + 1)))

    frequent = sorted(word for word, count in here.items() if count >= _LEAST_KEYWORD_TEXTS and keyness(word) > 0)
    return sorted(frequent, key=keyness, reverse=True)[:_KEYWORDS]


def _mark(description: str, causes: Sequence[Cause], texts: int) -> Mark:
    is_low = sum(cause["value"] - cause["typical"] for cause in causes) < 0
    words = Counter(word for cause in causes if cause["effect"] > 0 for word in cause["words"] if _is_words(word))
    shown = [] if is_low else [word for word, _ in words.most_common(WORDS_SHOWN)]
    return Mark(description, sum(cause["effect"] for cause in causes) / texts, is_low, shown)


def _example(document: Document, marked: Iterable[str]) -> Example:
    text = " ".join(opening(document["text"], _SHOWN_CHARACTERS).split())
    words = sorted({word for word in marked if _is_words(word)}, key=lambda word: (-len(word), word))
    pattern = "|".join(re.escape(word).replace("'", "['’]") for word in words)
    return Example(document, re.split(rf"\b({pattern})\b", text, flags=re.IGNORECASE) if words else [text])


def _clearest(examples: Sequence[Example], task: Task) -> list[Example]:
    """The surest, of which one that shows a few marks counts as a little surer."""

    def clarity(example: Example) -> float:
        return (example.document[str(task.column("confidence"))] or 0) + 0.05 * min(len({*example.pieces[1::2]}), 4)

    return sorted(examples, key=clarity, reverse=True)[:EXAMPLES_SHOWN]


def _is_words(ngram: str) -> bool:
    """Punctuation and halves of elided words tell a reader little."""
    return " ".join(_words(ngram)) == ngram


def _words(text: str) -> list[str]:
    return re.findall(r"\b[^\W\d_](?:'?[^\W\d_]){1,30}\b", text.lower().replace("’", "'"))
