"""Quality: whether a text is something that a person wrote to be read, or junk."""

from registra.learning.task import Answer, Task

CLEAN, JUNK = "clean", "junk"

QUALITY = Task(
    "quality",
    Answer.ONE_LABEL,
    labels={CLEAN: CLEAN, JUNK: JUNK},
    unfit=JUNK,
    reasons={
        "repetition": "The same lines or phrases, over and over",
        "encoded": "Base64, hexadecimal or another encoded blob",
        "garbled": "Text that was decoded in the wrong encoding",
        "code": "Source code, markup or data, with little prose",
        "few_letters": "Mostly numbers and symbols",
        "gibberish": "Letters that make no words",
        "word_list": "Keywords or links in a row, with no sentences",
        "notice": "Nothing but an error, a cookie or login wall, a parked domain or a placeholder",
    },
    spell=lambda label: label.strip().lower(),
    kinds={"quality": "registra.quality.model:QualityModel"},
)
