"""The tables of a lake, one module per area."""

import pkgutil
from importlib import import_module

from registra.lake.schema import Table


def declared_tables() -> dict[str, Table]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return {table.name: table for module in modules for table in vars(module).values() if isinstance(table, Table)}
