"""Made-up writers. Each has a few habits of typing, which change how a text looks and not what it says.

The rules, and the share of writers that has each, are model-written."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from registra.style.edits import Edit, Pair

STOP = "[.。।։።۔။។]"
_COMMA = "[,，、،፣၊]"
_LAST = rf"(?<=\S){STOP}?$"
_BETWEEN = rf"(?<=[^\W\d]{{2}}){STOP} "
_EMOJI = "😂😭😊🙂😅🤣❤👍🙏🔥🥲😉💀✨"
_LAUGHS = ("lol", "lmao", "haha", "hahaha", "hehe", "xD", "jaja", "mdr", "kkkk", "ㅋㅋ", "哈哈", "ахах", "هههه", "555")
# How often a writer keeps to a habit.
_STEADINESS = 0.7

Way = str | Callable[[re.Match[str]], str]


class Habit(NamedTuple):
    share: float
    pattern: str
    ways: Sequence[Way]
    """What a match can become. A writer keeps to one."""
    once: bool = False
    """Whether only one match in a text changes."""


def _lower(found: re.Match[str]) -> str:
    return found[0].lower()


def _upper(found: re.Match[str]) -> str:
    return found[0].upper()


def _unaccented(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFD", found[0])[0]


# In the order in which they apply.
HABITS = {
    "elision": Habit(0.5, r"(?<=[a-z]) [a-z]([a-z]{1,2})(?= )", [r"'\1"], once=True),
    "no accents": Habit(0.05, "[À-ž]", [_unaccented]),
    "a stressed word": Habit(0.08, r"(?<= )\w{3,}(?= )", [_upper, r"*\g<0>*", r"**\g<0>**"], once=True),
    "scare quotes": Habit(0.08, r"(?<= )\w{4,}(?= )", [r'"\g<0>"'], once=True),
    "asides": Habit(0.1, rf"{_COMMA} ([^,.()]{{8,60}})(?=[,.])", [r" (\1)"], once=True),
    "slashes": Habit(0.06, r"(?<=\w{3}) \w{1,3} (?=\w{3})", ["/", " & ", " + "], once=True),
    "other joints": Habit(0.12, f"{_COMMA} ", [" - ", "- ", " -- ", "—", "; "], once=True),
    "no commas": Habit(0.2, _COMMA, [""]),
    "small openings": Habit(0.08, r"^\w|(?<=[.!?] )\w|\b\w\b", [_lower]),
    "no capitals": Habit(0.12, ".+", [_lower]),
    "all capitals": Habit(0.01, ".+", [_upper]),
    "trailing off": Habit(0.08, rf"{STOP}(?= |$)", ["...", "..", "…", "...."], once=True),
    "exclaiming": Habit(0.15, rf"{STOP}(?= |$)", ["!", "!", "!", "!!", "!!!"], once=True),
    "asking": Habit(0.05, rf"{STOP}(?= |$)", ["?", "??", "?!"], once=True),
    "running on": Habit(0.08, _BETWEEN, [" ", ", "]),
    "paragraphs": Habit(0.2, _BETWEEN, [".\n\n", ".\n\n", ". \n\n", ".\n"], once=True),
    "wide stops": Habit(0.04, r"([.!?]) ", [r"\1  "]),
    "spaced marks": Habit(0.03, r"(?<=\w)([,!?:;])", [r" \1"]),
    "tight marks": Habit(0.02, r"([,.]) ", [r"\1"]),
    "no last stop": Habit(0.35, f"(?<!{STOP}){STOP}$", [""]),
    "laughing": Habit(0.1, _LAST, [f" {laugh}" for laugh in _LAUGHS], once=True),
    "smileys": Habit(0.06, _LAST, [" :)", " :)", " :(", " :D", " ;)", " :-)", " :/", " <3", ")))"], once=True),
    "emoji": Habit(0.08, _LAST, [f" {face * times}" for face in _EMOJI for times in (1, 1, 2)], once=True),
    "no apostrophes": Habit(0.08, "['’]", [""]),
}
# A keyboard decides these, so they hold for every text.
_KEYBOARDS = (str.maketrans("’‘“”", "''\"\""), str.maketrans("'\"", "’”"))


class Writer:
    def __init__(self, random: Random) -> None:
        self.random, self.keyboard = random, random.choice(_KEYBOARDS)
        self.habits = [(habit, random.choice(habit.ways)) for habit in HABITS.values() if random.random() < habit.share]

    def retype(self, text: str) -> str:
        for habit, way in self.habits:
            if self.random.random() < _STEADINESS:
                text = self._applied(habit, way, text)
        return re.sub(r"(?<!\S)”", "“", text.translate(self.keyboard))

    def _applied(self, habit: Habit, way: Way, text: str) -> str:
        if not habit.once:
            return re.sub(habit.pattern, way, text)
        if not (matches := list(re.finditer(habit.pattern, text))):
            return text
        found = self.random.choice(matches)
        return text[: found.start()] + (way(found) if callable(way) else found.expand(way)) + text[found.end() :]


def _careless(sentence: str, random: Random) -> Pair:
    tidy = sentence[0].upper() + sentence[1:] + "." * sentence[-1].isalnum()
    loose = tidy
    for name in ("no capitals", "no last stop", "no commas"):
        if random.random() < _STEADINESS:
            loose = re.sub(HABITS[name].pattern, HABITS[name].ways[0], loose)
    return loose, tidy


CARELESS = Edit("carelessness", _careless)
