"""Web registers in any language (Laippala et al. 2019)."""

KINDS: dict[str, str] = {}
