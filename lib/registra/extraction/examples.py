"""Pages paired with their gold: reading it, training on it and scoring against it."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from registra.errors import RegistraError
from registra.extraction.layout import Layout
from registra.extraction.markup import PageRefused, parse
from registra.extraction.options import ExtractionOptions
from registra.extraction.outline import outline
from registra.extraction.page import extract, extract_with
from registra.extraction.scores import Gold, score
from registra.extraction.targets import block_targets
from registra.extraction.training import Lesson, fit, site_folds
from registra.sources.records import Record
from registra.sources.rows import read_rows
from registra.text.urls import canonical_url, domain_of

log = logging.getLogger(__name__)

_COLUMNS = {"url": ["url", "file"], "text": ["text"], "with": [], "without": [], "page_type": ["type"]}


@dataclass(frozen=True)
class Example:
    url: str
    html: bytes
    charset: str | None
    gold: Gold
    source: str
    """The gold file."""
    page_type: str | None

    @property
    def site(self) -> str:
        """The domain without its subdomains: `bbc.co.uk` for `news.bbc.co.uk`. A file is a site of its own."""
        names = (domain_of(self.url) or "").split(".")
        under_country = len(names) > 2 and len(names[-1]) == 2 and len(names[-2]) <= 3
        return ".".join(names[-3 if under_country else -2 :]) or self.url


def pair(pages: Iterable[Record], gold_files: Sequence[str]) -> list[Example]:
    """Each gold row with the page at its address, or with the HTML file of its name. In the order of the addresses."""
    rows: dict[str, tuple[Gold, str, str | None]] = {}
    for path in gold_files:
        for where, url, gold, page_type in _read_gold(path):
            if rows.setdefault(canonical_url(url), (gold, path, page_type))[0] != gold:
                raise RegistraError(f"{where}: {url} already has other gold: keep one row for each page")
    examples = {}
    for page in pages:
        name = page.url or page.source_id or ""
        if page.html is not None and (key := canonical_url(name)) in rows:
            examples[key] = Example(name, page.html, page.charset, *rows[key])
    if not examples:
        raise RegistraError(f"no page has a row in {', '.join(gold_files)}: `url` must be its address or file name")
    if absent := sorted(rows.keys() - examples.keys()):
        log.warning("%d gold rows have no page, such as %s", len(absent), absent[0])
    return [examples[key] for key in sorted(examples)]


def _read_gold(path: str) -> Iterator[tuple[str, str, Gold, str | None]]:
    for row in read_rows(path, _COLUMNS, required=["url"]):
        where = f"{path}, line {row.line}"
        gold = Gold(row["text"], _snippets(row["with"]), _snippets(row["without"]))
        if not row["url"] or not (gold.text or gold.wanted):
            raise RegistraError(f"{where}: a row needs a `url`, and either the page's `text` or snippets in `with`")
        yield where, row["url"], gold, row["page_type"] and row["page_type"].lower()


def _snippets(cell: str | None) -> tuple[str, ...]:
    """A JSON list, or one snippet a line."""
    try:
        listed = json.loads(cell or "[]")
    except (ValueError, RecursionError):
        listed = None
    snippets = listed if isinstance(listed, list) else (cell or "").splitlines()
    return tuple(str(snippet) for snippet in snippets if str(snippet).strip())


def lessons_of(examples: Sequence[Example], options: ExtractionOptions) -> dict[int, Lesson]:
    """By the example's number. There is none for a page that is refused, has no text or does not hold its gold."""
    lessons = {}
    for number, example in enumerate(examples):
        try:
            page = outline(parse(example.html, example.charset, options))
        except PageRefused as refusal:
            log.warning("%s: %s", example.url, refusal)
            continue
        if page.texts:
            layout = Layout(page)
            targets, weights = block_targets(layout, example.gold)
            if weights.any():
                lessons[number] = Lesson(example.site, layout, targets, weights)
    return lessons


def extracted(examples: Sequence[Example], options: ExtractionOptions) -> list[str]:
    texts = []
    for example in examples:
        try:
            texts.append(extract(example.html, charset=example.charset, options=options).text)
        except PageRefused:
            texts.append("")
    return texts


def held_out(examples: Sequence[Example], by: str, options: ExtractionOptions, seed: int = 0) -> list[str]:
    """Each page's text according to a model that was trained without its site (in five folds) or its source."""
    sites = np.array([example.site for example in examples])
    folds = site_folds(sites.tolist(), 5, seed) if by == "sites" else np.array([one.source for one in examples])
    if len(set(folds)) < 2:
        raise RegistraError(f"holding out {by} needs two or more of them")
    lessons = lessons_of(examples, options)
    texts = [""] * len(examples)
    for fold in np.unique(folds):
        unseen = set(sites[folds == fold])
        model = fit([lesson for lesson in lessons.values() if lesson.site not in unseen], seed)
        for number in np.flatnonzero(folds == fold).tolist():
            example = examples[number]
            with suppress(PageRefused):
                texts[number] = extract_with(model, parse(example.html, example.charset, options)).text
    return texts


def scores_by_group(examples: Sequence[Example], texts: Sequence[str]) -> list[dict[str, Any]]:
    """One row for each gold file, and one for each page type of a file that has several."""
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    types = defaultdict(set)
    for example in examples:
        types[example.source].add(example.page_type)
    for number, example in enumerate(examples):
        unit = "snippets" if example.gold.text is None else "words"
        groups[example.source, "", unit].append(number)
        if example.page_type and len(types[example.source]) > 1:
            groups[example.source, example.page_type, unit].append(number)
    return [
        {"gold": source, "page_type": page_type or None, "unit": unit, "pages": len(numbers)}
        | score([examples[number].gold for number in numbers], [texts[number] for number in numbers])
        for (source, page_type, unit), numbers in sorted(groups.items())
    ]
