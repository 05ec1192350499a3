"""The register scheme: nine main registers and 16 sub-registers, of which several may apply to one text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Register:
    code: str
    name: str
    parent: str | None = None
    older: str = ""
    """What earlier releases of the corpora call it, or what they have in its place."""


REGISTERS = (
    Register("MT", "machine translated"),
    Register("LY", "lyrical", older="SL PO PR OL SO"),
    Register("SP", "spoken", older="FS TA TV OS"),
    Register("ID", "interactive discussion", older="Discussion DF QA RR OF"),
    Register("NA", "narrative", older="HA MA SS ON FC OA"),
    Register("HI", "how-to", older="HT FH TS OH"),
    Register("IN", "informational description", older="D-Informational IB CM TR OI JD RP"),
    Register("OP", "opinion", older="AD LE OO"),
    Register("IP", "informational persuasion", older="Info-Persuasion PA OE IG"),
    Register("it", "interview", "SP"),
    Register("ne", "news report", "NA"),
    Register("sr", "sports report", "NA"),
    Register("nb", "narrative blog", "NA", "PB TB CB"),
    Register("re", "recipe", "HI"),
    Register("en", "encyclopedia article", "IN"),
    Register("ra", "research article", "IN"),
    Register("dtp", "description of a thing or person", "IN", "DT DP"),
    Register("fi", "FAQ", "IN", "FA"),
    Register("lt", "legal", "IN"),
    Register("rv", "review", "OP"),
    Register("ob", "opinion blog", "OP"),
    Register("rs", "religious", "OP"),
    Register("av", "advice", "OP"),
    Register("ds", "description with intent to sell", "IP"),
    Register("ed", "editorial", "IP", "EB"),
)
LABELS = tuple(register.code for register in REGISTERS)
MAIN = tuple(register.code for register in REGISTERS if not register.parent)
PARENT = {register.code: register.parent for register in REGISTERS if register.parent}
PAPER_CLASSES = ("NA", "IN", "OP", "ID", "HI", "IP")
"""The six main registers of Laippala et al. (2019)."""

_CODES = {
    spelling.lower(): register.code
    for register in REGISTERS
    for spelling in (register.code, register.name, *register.older.split())
}
_NO_REGISTER = "other"


def code_of(label: str) -> str:
    """Today's code for a code, an older code or a name, in any letter case."""
    try:
        return _CODES[label.strip().lower()]
    except KeyError:
        raise ValueError(f"unknown label {label[:40]!r}: use {', '.join(MAIN)} or a sub-register") from None


def with_parents(codes: Iterable[str]) -> tuple[str, ...]:
    """The codes and the main registers that they imply, in the order of the scheme."""
    found = {implied for code in codes for implied in (code, PARENT.get(code))}
    return tuple(code for code in LABELS if code in found)


def parse_labels(field: str) -> tuple[str, ...]:
    """The registers of a field such as `NA ne`, `NE, OB`, `["NA", "ne"]` or `Narrative`; ValueError if unknown."""
    phrases = [" ".join(phrase.split()) for phrase in re.split(r"""[,;|+\[\]"']""", field)]
    labels = [label for phrase in phrases for label in ([phrase] if phrase.lower() in _CODES else phrase.split())]
    # Older Finnish files write OS beside MT, where it does not mean "other spoken".
    ignored = {_NO_REGISTER, "os"} if any(label.lower() == "mt" for label in labels) else {_NO_REGISTER}
    return with_parents(code_of(label) for label in labels if label.lower() not in ignored)
