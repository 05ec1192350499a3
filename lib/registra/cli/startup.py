"""Sparing the quick commands an import that takes as long as all the rest."""

import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def keep_arrow_from_importing_pandas() -> None:
    """pyarrow imports pandas to see whether a list is a Series. If that fails once, it does not try again."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
