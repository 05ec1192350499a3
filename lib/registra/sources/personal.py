"""Which fields of a row are about a person, going by their names."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

from registra.sources.cells import fold

_WRITERS = (
    "author|user|speaker|sender|respondent|reviewer|commenter|creator|uploader|writer|byline"
    "|auteur|autor|utilisateur|verfasser|benutzer|gebruiker|usuario"
)
# A field with just this name holds a person.
_PEOPLE = f"{_WRITERS}|recipient|mention|mentioned|participant|interviewee|assignee|retweeter"
# These hold a person only as an object or an e-mail address, or with a detail: `account` may be a ledger's.
_MAYBE_PEOPLE = "account|owner|member|customer|client|contact|person|profile|actor|employee|student|patient|poster"
_CORRESPONDENTS = "from|to|cc|bcc|replyto"
_HANDLE = "screenname|username|handle|login|acct|nick(?:name)?|pseudo"
_NAME = "(?:full|real|display|global|first|last|middle|given|family|sur)?name|nom|prénom|naam"
_EMAIL = "e?mail(?:address|adresse?)?|courriel"
_ID = "id(?:str)?|did|uid"
_DETAIL = (
    f"(?:{_HANDLE}|{_NAME}|{_EMAIL}|{_ID}|phone|ip|address|ur[il]|link|website|avatar|header|image|picture|photo|banner"
    r"|description|bio|note|fields|entities|profile|channel|details|info|value|expanded|display|https|static|\d)s?"
)
_DETAILS = re.compile(f"(?:{_DETAIL})+")
_PERSON = re.compile(rf"(?:{_PEOPLE}|(?:created|posted|written|submitted|edited|reviewed)by)s?(?:{_DETAIL})*")
_MAYBE_PERSON = re.compile(rf"(?:{_MAYBE_PEOPLE})s?(?P<detail>(?:{_DETAIL})+)?")
_CORRESPONDENT = re.compile(rf"(?:{_CORRESPONDENTS})(?P<detail>{_NAME}|{_EMAIL}|address)?")
# Whatever word comes before these, as in `in_reply_to_screen_name` or `Work e-mail`.
_ANYONE_S = re.compile(
    r"(?:screenname|username|nickname|(?:first|last|middle|given|family|sur|real|your)name|email(?:address|adres+e?)?"
    r"|(?:tele)?phone(?:number)?|ipaddress|twitterhandle|prénom|voornaam|achternaam|vorname|nachname|courriel)(?:e?s)?"
)
_BARE_NAME = re.compile(f"{_NAME}|{_HANDLE}")
_QUALIFIER = re.compile("^(?:work|your|votre|adresse)")
_COUNTS = re.compile(r"(?:is|has|num|n|total|count)[\W_A-Z]")
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]|(?<=[a-z])[A-Z]")
_AUTHOR_FIELDS = [
    re.compile(rf"(?:{_WRITERS}|account|from|customer|participant)(?:{detail})")
    for detail in (_HANDLE, "", "(?:full|real|display)?name", _EMAIL, _ID)
] + [re.compile(f"by|{_HANDLE}|{_EMAIL}")]
_POST_FIELD = re.compile("tweet|toot|reblog")


class Holds(IntEnum):
    OTHER = 0
    MAYBE_PERSON = 1
    """A person if the value is an object or an e-mail address."""
    PERSON = 2


@lru_cache(1024)
def classify(fields: tuple[str, ...], within_person: bool = False, is_row: bool = False) -> dict[str, Holds]:
    """What each field of one object holds."""
    kinds = {field: _holds(field, within_person) for field in fields}
    # A bare `name` may be a product's or a place's. Beside a bare e-mail address or handle, it is a person's.
    names = {field: _folded(field) for field in fields}
    beside_person = any(_ANYONE_S.fullmatch(_QUALIFIER.sub("", name)) or name == "handle" for name in names.values())
    # Telegram has `from` beside `from_id`, where a translation has `from` beside `to`.
    in_row = {"fullname", "displayname", "by", *(("from", "fromid") if "fromid" in names.values() else ())}
    for field, name in names.items():
        if (beside_person and _BARE_NAME.fullmatch(name)) or (is_row and name in in_row):
            kinds[field] = Holds.PERSON
    return kinds


@lru_cache(256)
def author_fields(fields: tuple[str, ...]) -> list[str]:
    """The fields that may say who wrote a row that has no author column: a handle first, and an id last."""
    return [field for pattern in _AUTHOR_FIELDS for field in fields if pattern.fullmatch(_folded(field))]


def is_post(fields: Iterable[str]) -> bool:
    """Whether the row is from a platform with mentions, though it may not say who wrote it."""
    return any(_POST_FIELD.search(field.lower()) for field in fields)


def _folded(field: str) -> str:
    return re.sub(r"[\W_]+", "", fold(field[:100]))


def _endings(field: str) -> list[str]:
    """The name from each of its words on."""
    return [_folded(field[word.start() :]) for word in _WORD_START.finditer(field[:100])]


def _holds(field: str, within_person: bool) -> Holds:
    if _COUNTS.match(field):
        return Holds.OTHER
    whole = _folded(field)
    if within_person and _DETAILS.fullmatch(whole):
        return Holds.PERSON
    endings = _endings(field)
    if any(_PERSON.fullmatch(ending) or _ANYONE_S.fullmatch(ending) for ending in endings):
        return Holds.PERSON
    maybe = _CORRESPONDENT.fullmatch(whole) or next(filter(None, map(_MAYBE_PERSON.fullmatch, endings)), None)
    return Holds.OTHER if not maybe else Holds.PERSON if maybe["detail"] else Holds.MAYBE_PERSON
