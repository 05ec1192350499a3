"""`extract` and `label`: from files to JSON lines, without Spark or a lake."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from registra.catalog import explainer
from registra.errors import UsageError
from registra.learning.model import Classifier, Prediction
from registra.learning.task import UNDETERMINED, Answer
from registra.pipelines.choosing import choose_model, load_here
from registra.settings import Settings
from registra.sources.listing import Input, list_inputs
from registra.sources.options import ReadOptions
from registra.sources.readers import Page, reader_class
from registra.sources.records import Reason, Record, Reject, UnreadableInput
from registra.sources.splits import Split, read_split
from registra.sources.streams import filesystem
from registra.stages.documents import page_of
from registra.tasks import task_named
from registra.text.language import language_probabilities

BATCH_ROWS = 256

log = logging.getLogger(__name__)


@dataclass
class Files:
    patterns: Sequence[str]
    settings: Settings
    unreadable: list[str] = field(default_factory=list)

    def records(self) -> Iterator[tuple[Input, Record | Reject]]:
        # Nothing is stored and no author is printed, so no key is needed and no row is left out as a bot's.
        ingest = self.settings.ingest.model_copy(update={"pseudonyms": False})
        options = ReadOptions(ingest, self.settings.reddit.model_copy(update={"reject_bots": False}))
        for file in self._inputs:
            try:
                yield from ((file, record) for record in read_split(Split(file, file.size), options))
            except UnreadableInput as error:
                self.unreadable.append(str(error))

    def place_of(self, file: Input, record: Record | Reject) -> dict[str, Any]:
        """What tells a row from those of other files; nothing if the user named one file."""
        return {} if self._is_one_file else {"file": file.uri, "position": record.position}

    @cached_property
    def _inputs(self) -> list[Input]:
        """In the order given, and each once."""
        listed = (file for pattern in self.patterns for file in list_inputs([pattern], self.settings.ingest))
        return list({file.uri: file for file in listed}.values())

    @cached_property
    def _is_one_file(self) -> bool:
        """A folder that holds one file today may hold two tomorrow, and its lines keep their shape."""
        store, path = filesystem(self.patterns[0])
        return len(self._inputs) == 1 and bool(store.isfile(path))


def extract_pages(files: Files) -> Iterator[dict[str, Any]]:
    """A page without main text gets a line with empty text; any other reject is named in the log."""
    for file, record in files.records():
        page = record if isinstance(record, Reject) else page_of(record, files.settings.extraction)
        if not isinstance(page, Reject):
            yield {"url": record.url, **asdict(page), **files.place_of(file, record)}
        elif isinstance(record, Record) and page.reason == Reason.NO_TEXT:
            yield {"url": record.url, "title": "", "text": "", "comments": "", **files.place_of(file, record)}
        else:
            _warn(file, page)


def label_rows(files: Files, task: str, choice: str | None, explained: bool = False) -> Iterator[dict[str, Any]]:
    """One line for each row, in order. A row that has no text, or cannot be read, is `undetermined`."""
    settings = files.settings
    model = explain = None
    if task.lower() != "language":
        name = task_named(task).name
        model = load_here(choose_model(choice or settings.models.choice(name), name, settings), settings)
        if not isinstance(model, Classifier):
            raise UsageError(f"{name} gives vectors, not labels: use `registra embed`")
    if explained and not (model and (explain := explainer(model))):
        raise UsageError(f"this {task} model cannot explain its labels: leave out --explain")
    has_several = model and model.answer == Answer.SEVERAL_LABELS
    rows = (_identified_text(files, file, record) for file, record in files.records())
    while batch := list(islice(rows, BATCH_ROWS)):
        identities, texts = zip(*batch, strict=True)
        likely = language_probabilities(texts, settings.language)
        languages = [next(iter(each), None) for each in likely]
        predictions = model.predict(texts, languages) if model else map(_as_prediction, likely)
        for identity, text, language, prediction in zip(identities, texts, languages, predictions, strict=True):
            line = identity | prediction.fields()
            if explain:
                line["explanation"] = explain(text, language, prediction)
            yield line if has_several else {key: value for key, value in line.items() if key != "labels"}


def _identified_text(files: Files, file: Input, record: Record | Reject) -> tuple[dict[str, Any], str]:
    page = record if isinstance(record, Reject) else page_of(record, files.settings.extraction)
    if isinstance(page, Reject):
        _warn(file, page)
    place = files.place_of(file, record)
    if issubclass(reader_class(file.format), Page):
        by_place = file.uri
    else:
        by_place = f"{file.uri}:{record.position}" if place else str(record.position)
    return {"id": record.source_id or record.url or by_place, **place}, "" if isinstance(page, Reject) else page.text


def _as_prediction(languages: Mapping[str, float]) -> Prediction:
    return Prediction(next(iter(languages), UNDETERMINED), [], next(iter(languages.values()), None), dict(languages))


def _warn(file: Input, reject: Reject) -> None:
    log.warning("%s, position %d: %s: %s", file.uri, reject.position, reject.reason.value, reject.detail)
