"""Examples of the plain kinds of junk, and of ordinary text at every length, made from web passages."""

import random
import re
import string
from collections.abc import Callable, Sequence

from registra.learning.web_passages import WebPassage
from registra.shipped import SHIPPED
from registra.sources.rows import read_rows

_WRITTEN = SHIPPED / "notices" / "notices.csv"
_SIZES = (30, 60, 100, 160, 250, 400, 700, 1000)
_SEPARATORS = (" ", " ", " ", ", ", ", ", " | ", " - ", " · ", " #", "; ")
_CASES: tuple[Callable[[str], str], ...] = (str, str.lower, str.capitalize, str.title)
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "йцукенгшщзх", "фывапролджэ")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。！？])")


def excerpt(passage: WebPassage, chance: random.Random) -> str:
    """Whole sentences, where the passage has any."""
    sentences, size = _SENTENCE_END.split(passage.text), chance.choice(_SIZES)
    text = ""
    for sentence in sentences[chance.randrange(len(sentences)) if size < 500 else 0 :]:
        if len(text) < size:
            text += f" {sentence}"
    return text.strip()[: 2 * size]


def word_list(passage: WebPassage, chance: random.Random) -> str:
    """Its longer words in another order, as tags, a menu or stuffed keywords."""
    words = [word.strip(string.punctuation + "，。、।") for word in passage.text.split()]
    if len(words) < len(passage.text) / 20:  # A script without spaces.
        words = re.findall(rf"\w{{2,{chance.choice([2, 3, 4, 6])}}}", passage.text)
    else:
        words = sorted(dict.fromkeys(words), key=len)[len(set(words)) // 3 :]
    words, per_entry = words or [passage.language], chance.choice([1, 1, 2, 3])
    keywords = chance.choices(words, k=3) * chance.choice([0, 0, len(words) // 8])
    entries = (" ".join(chance.choices(words + keywords, k=chance.randint(1, per_entry))) for _ in range(150))
    return chance.choice(_SEPARATORS).join(map(chance.choice(_CASES), entries))[: chance.choice(_SIZES[2:])]


def gibberish(passage: WebPassage, chance: random.Random) -> str:
    """Random letters of the passage's script or of the alphabet, or fingers run over a keyboard."""
    own = sorted({letter for letter in passage.text.lower() if letter.isalpha()})
    alphabet = chance.choice([own, string.ascii_lowercase, string.ascii_letters + string.digits, None])

    def word() -> str:
        return "".join(chance.choices(alphabet or rows, k=chance.randint(2, 12)))

    rows = "".join(chance.sample(_KEY_ROWS[:3], 2) if chance.random() < 0.8 else _KEY_ROWS[3:])
    return " ".join(word() for _ in range(200))[: chance.choice(_SIZES)]


def written(is_notice: bool) -> list[tuple[str, str]]:
    """The language and text of model-written notices, or of ordinary texts on the same subjects."""
    rows = read_rows(_WRITTEN, dict.fromkeys(("language", "kind", "text"), ()))
    return [(str(row["language"]), str(row["text"])) for row in rows if (row["kind"] != "ordinary") == is_notice]


def notice_page(notices: Sequence[tuple[str, str]], chance: random.Random) -> str:
    """A notice as pages have it: alone or with others in its language, and perhaps with a sentence missing."""
    language, first = chance.choice(notices)
    others = chance.choices([text for code, text in notices if code == language], k=chance.choice([0, 0, 1, 2]))
    sentences = [part for text in dict.fromkeys([first, *others]) for part in _SENTENCE_END.split(text) if part]
    if len(sentences) > 2 and chance.random() < 0.5:
        sentences.pop(chance.randrange(len(sentences)))
    return " ".join(part.rstrip(".") if chance.random() < 0.2 else part for part in sentences)
