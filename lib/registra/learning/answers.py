"""What the cells of a label column mean: one label each, several, or a number."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import yaml

from registra.learning.task import Answer

Parser = Callable[[str], tuple[str, ...] | float | None]
"""From a cell to its labels or its number; None if it gives no answer. Raises ValueError for an impossible one."""

NUMBER_HEADERS = ("score", "rating")
_MOST_CLASS_IDS = 20
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[,.'\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[,.]\d+)?")


def infer_answer(cells: Sequence[str], is_number_header: bool) -> Answer:
    """A few whole numbers are the ids of classes, unless there are three or more under a header such as `score`."""
    parse = _number_parser(cells)
    numbers = [number for number in map(parse, cells) if number is not None]
    is_class_id = len(set(numbers)) <= (2 if is_number_header else _MOST_CLASS_IDS)
    # A few cells that are no numbers are mistakes, which the reader then points out.
    if len(numbers) > 0.9 * len(cells):
        return Answer.ONE_LABEL if is_class_id and all(number.is_integer() for number in numbers) else Answer.NUMBER
    split = _splitter(cells)
    lists = {label_key(cell): split(cell) for cell in cells}
    uses = Counter(label_key(label) for labels in lists.values() for label in set(labels))
    # "Food, drink" is one label if neither of its parts occurs anywhere else.
    joined = (labels for cell, labels in lists.items() if len(labels) > 1)
    is_several = any(uses[label_key(label)] > 1 for labels in joined for label in labels)
    is_list = any(_is_list(cell) and len(labels) != 1 for cell, labels in lists.items())
    return Answer.SEVERAL_LABELS if is_several or is_list else Answer.ONE_LABEL


def cell_parser(cells: Sequence[str], answer: Answer, known: Sequence[str] = ()) -> Parser:
    """Spellings that differ only in case or spacing are one label: the `known` one, or else the commonest."""
    parse_number, split = _number_parser(cells), _splitter(cells)

    def number(cell: str) -> float:
        if (found := parse_number(cell)) is None:
            raise ValueError(f"{cell[:40]!r} is no number: correct it, or train on labels with --answer label")
        return found

    def written(cell: str) -> list[str]:
        return split(cell) if answer == Answer.SEVERAL_LABELS or _is_list(cell) else [_tidy(cell)]

    uses = Counter(label for cell in cells for label in written(cell))
    by_preference = [*known, *sorted(uses, key=lambda label: (-uses[label], label))]
    spelling = {label_key(label): label for label in reversed(by_preference)}

    def labels(cell: str) -> tuple[str, ...]:
        found = tuple(dict.fromkeys(spelling[label_key(label)] for label in written(cell)))
        if answer == Answer.ONE_LABEL and len(found) != 1:
            raise ValueError(f"{cell[:40]!r} is not one label: correct it, or train with --answer labels")
        return found

    return number if answer == Answer.NUMBER else labels


def label_key(label: str) -> str:
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def _tidy(label: str) -> str:
    """Some programs write the class id 1 as 1.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(unicodedata.normalize("NFC", label).split()))


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.endswith("]")


def _splitter(cells: Sequence[str]) -> Callable[[str], list[str]]:
    """Where `;` or `|` part the labels, a comma belongs to its label, unless its neighbours are labels too."""
    parts = {label_key(part) for cell in set(cells) for part in re.split("[;|]", cell)}
    commas_part = any(piece in parts for part in parts if "," in part for piece in part.split(","))
    marks = "[;|]" if any(re.search("[;|]", cell) for cell in cells) and not commas_part else "[;|,]"

    @cache
    def split(cell: str) -> list[str]:
        try:
            # YAML reads a list as JSON, Python or a person writes it, and this loader leaves every item a string.
            items = yaml.load(cell, yaml.BaseLoader) if _is_list(cell) else re.split(marks, cell)
        except (yaml.YAMLError, RecursionError):
            items = None
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            items = [cell]
        return [_tidy(item) for item in items if item.strip()]

    return split


def _number_parser(cells: Sequence[str]) -> Callable[[str], float | None]:
    """The other cells tell whether 1,250 has a decimal comma. With no such cell, its one mark is a decimal one."""
    clear = (cell for cell in cells if not re.fullmatch(r"[-+]?[1-9]\d{0,2}[,.]\d{3}", cell))
    decimal_marks = {found[1] for cell in clear if (found := re.search(r"([,.])\d+\s?%?$", cell))}

    def parse(cell: str) -> float | None:
        divisor = 100 if cell.endswith("%") else 1
        cell = cell.removesuffix("%").strip().replace("−", "-")
        if grouped := _THOUSANDS.fullmatch(cell):
            mark = grouped["mark"]
            is_decimal = mark in ",." and len(re.findall("[,.]", cell)) == 1 and mark in (decimal_marks or ",.")
            cell = cell if is_decimal else cell.replace(mark, "")
        cell = cell.replace(",", ".")
        return float(cell) / divisor if _NUMBER.fullmatch(cell) else None

    return parse
