"""Deterministic language identification.

CLD2 knows 160 languages and is right on long text. On a line of chat it often is not, so there ELD, which knows 60
and is made for short text, decides, with the expected languages as a prior.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import eldc
import pycld2

from registra.text.options import LanguageOptions, iso_code, known_languages

_WINDOWS, _WINDOW_CHARACTERS = 4, 600
_LONG_BYTES, _SENTENCE_BYTES = 300, 40
# Added to ELD's scores, which run from 0 to 1.
_EXPECTED_BONUS, _AGREEMENT_BONUS = 0.2, 0.04
_TEMPERATURE = 0.06  # makes the mean confidence match the accuracy on short texts
# CLD2 takes informal spelling of a large language for its small relative, so a short text must be expected to be one.
_LARGER_RELATIVE = {"af": "nl", "fy": "nl", "lb": "de", "sco": "en", "nn": "no", "gl": "pt", "oc": "fr", "co": "it"}
_NO_LANGUAGE = re.compile(r"(?:https?://|www\.)\S+|[@#]\w+|\b[ur]/[\w-]+|^(?:RT|rt)\b")
_MARKS_OF_NO_LANGUAGE = ("/", "@", "#", "www.")
# CLD2 refuses control characters, surrogates and non-characters.
_PLANE_ENDS = "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
_REFUSED = re.compile(f"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}]")
_LETTER = re.compile(r"[^\W\d_]")


def identify_languages(texts: Sequence[str], options: LanguageOptions | None = None) -> list[str | None]:
    """The ISO 639-1 code of each text (639-3 for the few languages without one); None where it cannot be told."""
    return [max(scores, key=scores.__getitem__, default=None) for scores in _all_scores(texts, options)]


def language_probabilities(texts: Sequence[str], options: LanguageOptions | None = None) -> list[dict[str, float]]:
    """The likely languages of each text, with the identified one first. Empty where it cannot be told."""
    ranked = (sorted(scores.items(), key=lambda entry: -entry[1]) for scores in _all_scores(texts, options))
    weighted = ({code: math.exp((score - best[0][1]) / _TEMPERATURE) for code, score in best} for best in ranked)
    shares = ({code: weight / sum(weights.values()) for code, weight in weights.items()} for weights in weighted)
    return [{code: round(share, 4) for code, share in found.items() if share >= 0.001} for found in shares]


def _all_scores(texts: Sequence[str], options: LanguageOptions | None) -> Iterator[dict[str, float]]:
    """Scores on ELD's scale: log-probabilities times the temperature, up to a constant."""
    options = options or LanguageOptions()
    if options.method == "langdetect":
        return (_as_scores(_top_three(text, options.expected)) for text in texts)
    expected = frozenset(options.expected + options.keep)
    hint = ",".join(sorted(expected))
    return (_scores(_words_of(text), expected, hint) for text in texts)


def _as_scores(shares: Mapping[str, float]) -> dict[str, float]:
    return {code: _TEMPERATURE * math.log(share) for code, share in shares.items()}


def _words_of(text: str) -> str:
    """Windows spread over the text, without links and mentions."""
    if len(text) > _WINDOWS * _WINDOW_CHARACTERS:
        step = (len(text) - _WINDOW_CHARACTERS) // (_WINDOWS - 1)
        text = " ".join(text[start : start + _WINDOW_CHARACTERS] for start in range(0, _WINDOWS * step, step))
    if any(mark in text for mark in _MARKS_OF_NO_LANGUAGE):
        text = _NO_LANGUAGE.sub(" ", text)
    return text if text.replace("\n", " ").isprintable() else _REFUSED.sub(" ", text)


def _scores(text: str, expected: frozenset[str], hint: str) -> dict[str, float]:
    if not _LETTER.search(text):
        return {}
    language, shares, size = _cld2(text)
    eld, eld_languages = _eld()
    is_beyond_eld = language not in eld_languages and language not in _LARGER_RELATIVE
    if language and size >= (_SENTENCE_BYTES if is_beyond_eld else _LONG_BYTES):
        return _as_scores(shares)
    guess, guessed_shares, _ = _cld2(text, bestEffort=True, hintLanguageHTTPHeaders=hint)
    scores: dict[str, float] = eld.detect_details(text).scores
    if not scores or (guess in expected and guess not in eld_languages):
        return _as_scores(guessed_shares)
    for code in expected & scores.keys():
        scores[code] += _EXPECTED_BONUS
    if guess and (agreed := _LARGER_RELATIVE.get(guess, guess)) in scores:
        scores[agreed] += _AGREEMENT_BONUS
    return scores


def _cld2(text: str, **hints: Any) -> tuple[str | None, dict[str, float], int]:
    """The main language, each one's share of the text, and the bytes in words. No language unless CLD2 is sure."""
    reliable, size, found = pycld2.detect(text, isPlainText=True, **hints)
    shares: dict[str, float] = {}
    for _, tag, percent, _ in found if reliable and _known(found[0][1]) else ():
        if percent and (code := _known(tag)):
            shares[code] = shares.get(code, 0) + percent
    return max(shares, key=shares.__getitem__, default=None), shares, size


@cache
def _known(tag: str) -> str | None:
    return code if (code := iso_code(tag)) in known_languages() else None


@cache
def _eld() -> tuple[Any, frozenset[str]]:
    eldc.init()
    detector = eldc.instance()
    detector.set_scores(20)
    return detector, frozenset(eldc.LANGUAGES)


def _top_three(text: str, expected: Sequence[str]) -> dict[str, float]:
    """The rule of Kole's thesis: the expected languages among langdetect's best three, or else all three."""
    from langdetect import LangDetectException

    detector = _langdetect().create()
    detector.append(text[: detector.max_text_length])
    try:
        best = {iso_code(found.lang): found.prob for found in reversed(detector.get_probabilities()[:3])}
    except LangDetectException:
        return {}
    return {code: probability for code, probability in best.items() if code in expected} or best


@cache
def _langdetect() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile([profile.read_text("utf-8") for profile in sorted(Path(PROFILES_DIRECTORY).iterdir())])
    factory.set_seed(0)  # it samples, and would otherwise answer differently on each run
    return factory
