"""Keyed pseudonyms for user names, and the key, which never enters a lake."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from registra.errors import UsageError

KEY_VARIABLE = "REGISTRA_PSEUDONYM_KEY"
_MIN_KEY_LENGTH = 16
# Markdown escapes the underscores of a name.
_MENTION = re.compile(
    r"(?P<reddit>(?<![^\W_])(?:u\\?/|r/u\\?_)|(?:reddit\.com|(?<![^\s(\[]))/user/)(?P<redditor>(?:[A-Za-z0-9-]|\\?_){3,})"
    r"|(?P<other>(?<![\w@])@(?!\d+(?:[ap]m|h|u|k)?\b)|\b(?:twitter|x)\.com/)(?P<handle>(?:\w|\\_|-(?=\w))+)",
    re.IGNORECASE,
)
_MARKS = ("u/", "u\\/", "/u", "twitter.com/", "x.com/")  # far quicker to look for than the pattern


def key_file() -> Path:
    return Path(click.get_app_dir("registra")) / "pseudonym.key"


def pseudonym_key() -> bytes:
    """The secret in the environment variable, or else in the key file, which the first use makes."""
    secret, place = os.environ.get(KEY_VARIABLE), KEY_VARIABLE
    if secret is None:
        try:
            secret, place = _read_or_make(key_file()), str(key_file())
        except (OSError, UnicodeError) as error:
            raise UsageError(f"cannot use the pseudonym key in {key_file()} ({error}): set {KEY_VARIABLE}") from None
    if len(secret.strip()) < _MIN_KEY_LENGTH:
        remedy = "`openssl rand -hex 32` makes one"
        raise UsageError(f"the pseudonym key in {place} needs {_MIN_KEY_LENGTH} characters or more: {remedy}")
    return hashlib.blake2b(os.fsencode(secret.strip()), digest_size=32).digest()


def key_check(key: bytes) -> str:
    """Tells whether two keys are the same, and nothing else about them. Slow, so that guessing a key is too."""
    return hashlib.pbkdf2_hmac("sha256", key, b"registra key check", 100_000, 8).hex()


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        self._keyed = hashlib.blake2b(key=key, digest_size=8)

    def of(self, name: str) -> str:
        """Platforms ignore the letter case of names, and so does this."""
        digest = self._keyed.copy()
        digest.update(name.strip().removeprefix("@").removeprefix("/").removeprefix("u/").casefold().encode())
        return f"user_{digest.hexdigest()}"

    def in_text(self, text: str) -> str:
        """The text with a pseudonym in each `u/name`, `@name` and link to a profile."""
        may_mention = "@" in text or ("/" in text and any(mark in text.lower() for mark in _MARKS))
        return _MENTION.sub(self._replace, text) if may_mention else text

    def _replace(self, mention: re.Match[str]) -> str:
        name = mention["redditor"] or mention["handle"]
        return (mention["reddit"] or mention["other"]) + self.of(name.replace("\\", ""))


def _read_or_make(file: Path) -> str:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        # Linking a finished file means that two first runs at once agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            print(secrets.token_hex(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            file.hardlink_to(draft.name)
    return file.read_text("utf-8-sig")
