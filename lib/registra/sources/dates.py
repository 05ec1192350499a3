"""Times in any spelling that leaves no doubt."""

import re
import warnings
from datetime import UTC, datetime

# Seconds, or thousandths, millionths or billionths of them, from 1973 on. Fewer digits make a date or a year.
_SINCE_EPOCH = re.compile(r"\d{9,19}(?:\.\d+)?")
_DAY_AND_MONTH = re.compile(r"\d{1,2}[-/. ]\d{1,2}[-/. ]\d")


def parse_time(text: str | None, day_first: bool | None = None) -> datetime | None:
    """The moment in UTC, which is also assumed where no zone is given. None if it is unclear."""
    if not (text := (text or "").strip()):
        return None
    try:
        if _SINCE_EPOCH.fullmatch(text):
            seconds = float(text)
            while seconds >= 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_spelled(text, day_first)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, TypeError, OSError, Warning):
        return None


def _parse_spelled(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    if len(text) > 64 or not re.search(r"\d{4}|^\d\d?\D\d\d?\D\d\d", text):
        raise ValueError(text)
    orders = (
        (False, False) if not _DAY_AND_MONTH.match(text) else (True, False) if day_first is None else (day_first,) * 2
    )
    # Two readings differ if the order is in doubt, or if a part is missing and comes from the default.
    with warnings.catch_warnings(action="error"):  # an unknown zone is only a warning
        one, other = (
            parser.parse(text, dayfirst=order, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n))
            for n, order in enumerate(orders)
        )
    if one != other:
        raise ValueError(text)
    return one
