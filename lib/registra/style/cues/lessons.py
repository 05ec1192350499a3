"""What the shipped encoder learns from: pairs of texts, one language at a time. No text has a known author."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from registra.errors import RegistraError
from registra.style.cues.writers import CARELESS, STOP, Writer
from registra.style.edits import EDITS, Edit, Pair, edited_pairs
from registra.style.normalise import normalise

_WRITERS, _TWINS = 1200, 200
"""For each language."""
_TWIN_WEIGHTS = {"capitalisation": 0.25, "punctuation": 0.12, "contraction": 0.3, "carelessness": 0.08}
_SENTENCE = re.compile(rf".+?(?:(?:{STOP}|[!?])+(?:\s+|$)|[。！？]|$)")
# A passage is about as long as a comment. A writer's lengths vary by the second figure, and writers by the third.
_LOG_LENGTH, _WITHIN_WRITER, _BETWEEN_WRITERS = 4.7, 0.75, 0.45
_LEAST_CHARACTERS, _LEAST_PAGES, _LEAST_PAIRS = 100, 40, 20


@dataclass(frozen=True, eq=False)
class Lesson:
    languages: Sequence[Sequence[Pair]]
    weight: float
    batch: int
    """Its pairs in a step."""
    are_twins: bool = False
    """Whether a pair is one text in two styles. Otherwise it is two texts in one style."""


@dataclass(frozen=True)
class Lessons:
    pages: Lesson
    wordy: Sequence[Lesson]
    """Those with words of their own, which are rare on web pages."""
    all: Sequence[Lesson]


def make_lessons(
    windows: Mapping[str, Sequence[Sequence[str]]], rated: Sequence[Sequence[tuple[float, str]]], seed: int
) -> Lessons:
    """From the windows of each language's pages, and sets of sentences that are rated for formality."""
    random = Random(seed)
    pages = {
        language: [_halves(page) for page in some if sum(map(len, page)) >= _LEAST_CHARACTERS]
        for language, some in sorted(windows.items())
    }
    if not (pages := {language: some for language, some in pages.items() if len(some) >= _LEAST_PAGES}):
        raise RegistraError(f"too few web pages: give {_LEAST_PAGES} or more of a language, a few sentences each")
    retyped = {language: [_by_one_writer(some, random) for _ in range(_WRITERS)] for language, some in pages.items()}
    of_pages = Lesson(list(pages.values()), 1, 64)
    formality = Lesson([_equally_formal(some) for some in rated if len(some) >= 2 * _LEAST_PAIRS], 0.2, 16)
    twins = {edit: _twins(edit, retyped, seed) for edit in (*EDITS, CARELESS)}
    wordy = [formality, *(lesson for edit, lesson in twins.items() if edit.language)]
    lessons = (of_pages, Lesson(list(retyped.values()), 1, 64), formality, *twins.values())
    return Lessons(of_pages, wordy, [lesson for lesson in lessons if lesson.languages])


def _twins(edit: Edit, retyped: Mapping[str, Sequence[Pair]], seed: int) -> Lesson:
    """Twins share their writer's habits, which the edit must outweigh. An apostrophe could be a contraction already."""
    languages = []
    for language, pairs in retyped.items():
        texts = [text for pair in pairs for text in pair if not re.search("['’]", text)]
        count = len(texts) if edit.language else _TWINS
        languages.append(edited_pairs(edit, texts, [language] * len(texts), count, seed))
    return Lesson([pairs for pairs in languages if len(pairs) >= _LEAST_PAIRS], _TWIN_WEIGHTS[edit.kind], 12, True)


def _halves(windows: Sequence[str]) -> Pair:
    first, second = windows[:2] if len(windows) > 1 else (windows[0][: (at := len(windows[0]) // 2)], windows[0][at:])
    return _whole_sentences(normalise(first), 0), _whole_sentences(normalise(second), 1)


def _whole_sentences(window: str, start: int) -> str:
    """A window is cut anywhere, so its last sentence is a stump, and so is its first unless it opens the page."""
    whole = "".join(_SENTENCE.findall(window)[start:-1])
    return (whole if len(whole) > len(window) / 3 else window).strip()


def _by_one_writer(pages: Sequence[Pair], random: Random) -> Pair:
    writer, usual = Writer(random), random.gauss(_LOG_LENGTH, _BETWEEN_WRITERS)
    first, second = (
        writer.retype(_passage(text, random.lognormvariate(usual, _WITHIN_WRITER), random))
        for text in random.choice(pages)
    )
    return first, second


def _passage(text: str, length: float, random: Random) -> str:
    """Sentences in a row, of about this length."""
    sentences = _SENTENCE.findall(text) or [text]
    start, passage = random.randrange(len(sentences)), ""
    for sentence in sentences[start:] + sentences[:start]:
        if len(passage) + len(sentence) / 2 > length and passage:
            break
        passage += sentence
    passage = passage.strip()
    if len(passage) > 2 * length:
        passage = passage[: int(length) + 5].rsplit(" ", 1)[0].rstrip(",. ") + "."
    return passage


def _equally_formal(rated: Sequence[tuple[float, str]]) -> list[Pair]:
    texts = [normalise(text) for _, text in sorted(rated, key=lambda each: each[0])]
    return list(zip(texts[::2], texts[1::2], strict=False))
