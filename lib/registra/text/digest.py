"""The hash behind ids and versions. Lakes store its values, so it never changes."""

from hashlib import blake2b


def digest(*parts: str, size: int = 16) -> str:
    """`size` bytes, in hexadecimal."""
    return blake2b("\x1f".join(parts).encode(errors="replace"), digest_size=size).hexdigest()
