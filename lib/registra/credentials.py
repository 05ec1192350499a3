"""Passwords, tokens and signatures in URLs: used to open a file, and stored and shown nowhere."""

import re
from urllib.parse import unquote

# USER:PASSWORD@ or TOKEN@. People leave a password's / ? # and @ unescaped, but digits after the colon are a port.
_LOGIN = re.compile(r'(?<=://)(?:[^\s/?#"@:\[]*:(?!\d*(?:[/?#\s"]|$))[^\s"@]*@)?(?:[^\s/?#"]*@)?')
# In these, what stands before the @ is a container or a user whose key lies elsewhere.
_NAMES_A_PLACE = ("abfs://", "abfss://", "az://", "wasb://", "wasbs://", "sftp://", "ssh://")
# The punctuation at its end belongs to the sentence around the URL.
_QUERY = re.compile(r"""\?([^\s"'<>\\#?][^\s"'<>\\#]*?)(?=[.,:;)\]]*(?:[\s"'<>\\#]|$))""")
_SECRET = re.compile(
    r"x-(?:amz|goog|oss)-.+|(?:.*[-_])?(?:sig|auth|authorization|jwt|hmac|pass|pwd|credentials?)|tempauth|rlkey"
    r"|(?!.*(?:page|next|continuation)).*token_*|.*(?:signature|secret|password|passwd)"
    r"|.*(?:api|access|auth|secret|private|subscription|resource)[-_]?key(?:[-_]?id)?|googleaccessid|key-pair-id"
)
# `key` often names the file, and is a secret only if it looks like one.
_KEY = re.compile(r"key=[\w-]{24,}", re.IGNORECASE)
# The terms of a signature, such as its expiry, change whenever it does. Alone, they are ordinary parameters.
_TERMS_OF = {
    "sig": {
        *("sv", "ss", "srt", "sr", "sp", "st", "se", "si", "sip", "spr", "sdd", "ses", "scid", "saoid", "suoid"),
        *("skoid", "sktid", "skt", "ske", "sks", "skv", "rscc", "rscd", "rsce", "rscl", "rsct"),
    },
    "signature": {"policy"},
}
_EXPIRY = {"expires", "expiry", "exp"}


class SignedUri(str):
    """A URL without its credentials, to print, compare and store like any string. Only `signed` has them."""

    signed: str


def storable(uri: str) -> str:
    """The name of a file for everything but opening it. The same for each signature that it may be given."""
    if "://" not in uri or (bare := without_credentials(uri)) == uri:
        return uri
    name = SignedUri(bare)
    name.signed = uri
    return name


def signed(uri: str) -> str:
    """The reverse of `storable`, for the one call that opens the file."""
    return uri.signed if isinstance(uri, SignedUri) else uri


def without_credentials(text: str) -> str:
    """A URL, or a message that quotes some."""
    return _QUERY.sub(_ordinary_parameters, _LOGIN.sub(_harmless_login, text))


def _harmless_login(login: re.Match[str]) -> str:
    return login[0] if ":" not in login[0] and login.string.endswith(_NAMES_A_PLACE, 0, login.start()) else ""


def _ordinary_parameters(query: re.Match[str]) -> str:
    pairs = [(unquote(pair.partition("=")[0]).lower(), pair) for pair in query[1].split("&")]
    secrets = {name for name, pair in pairs if "=" in pair and (_SECRET.fullmatch(name) or _KEY.fullmatch(pair))}
    if not secrets:
        return query[0]
    dropped = secrets.union(_EXPIRY, *(_TERMS_OF.get(name, ()) for name in secrets))
    kept = "&".join(pair for name, pair in pairs if name not in dropped)
    return kept and f"?{kept}"
