"""Importing the models on a GPU machine that has torch's usual company, but not Registra's own dependencies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

# They read files and identify languages. The models' modules import them, and the check never calls them.
UNUSED = ("backports.zstd", "eldc", "fastwarc.warc", "isal", "orjson", "pycld2", "wordfreq")


class _Absent(ModuleType):
    """It can be imported from, and whatever comes from it fails when it is called."""

    def __getattr__(self, name: str) -> "_Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return _Absent(self.__name__)

    def __call__(self, *_: object, **__: object) -> None:
        raise ModuleNotFoundError(f"No module named '{self.__name__}'")


@contextmanager
def unused_packages_optional() -> Iterator[None]:
    absent = set()
    for name in UNUSED:
        try:
            import_module(name)
        except ModuleNotFoundError:
            absent |= {name, name.partition(".")[0]}
    hidden = {name: sys.modules[name] for name in absent if name in sys.modules}
    sys.modules.update({name: _Absent(name) for name in absent})
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]
        sys.modules.update(hidden)
