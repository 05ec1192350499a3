"""Keyed pseudonyms for user names, and the key, which never enters a lake."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import click

from registra.errors import UsageError

KEY_VARIABLE = "REGISTRA_PSEUDONYM_KEY"
PSEUDONYM = re.compile(r"user_[0-9a-f]{16}")
_MIN_KEY_LENGTH = 16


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

    def names_in(self, url: str) -> dict[str, str]:
        """From its pseudonym to each part of an address that could be a name, so that a stored URL can be read back."""
        url = unquote(url)
        starts = [mark.end() for mark in re.finditer(r"[/~=@]|(?<=/u)_", url)]
        ends = [word.end() for word in re.finditer(r"\w+", url)]
        spans = (url[start:end] for start in starts for end in ends if 0 < end - start < 100)
        parts = {span for span in spans if "/" not in span and not span.startswith("@")}
        return {self.of(name): part for part in parts for name in (part, part.replace("-", " "))}


def _read_or_make(file: Path) -> str:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        # Linking a finished file means that two first runs at once agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            print(secrets.token_hex(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            file.hardlink_to(draft.name)
    return file.read_text("utf-8-sig")
