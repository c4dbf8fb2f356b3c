"""Find the modules of a package, so that adding a file is all it takes to add to it."""

import importlib
import pkgutil
from functools import cache
from typing import Any


@cache
def modules_of(package: str) -> list[Any]:
    """In order of name, except that those with a `FALLBACK` come last, and the highest at the very end."""
    names = sorted(found.name for found in pkgutil.iter_modules(importlib.import_module(package).__path__))
    modules = [importlib.import_module(f"{package}.{name}") for name in names]
    return sorted(modules, key=lambda module: getattr(module, "FALLBACK", 0))
