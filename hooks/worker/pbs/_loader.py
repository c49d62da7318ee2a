"""Runs first, outside the package: makes the sources that are built into the worker importable."""

import importlib
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class BuiltInPackage:
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = {f"pbs.{name}": text for name, text in sources.items()}
        self.sources["pbs"] = sources["__init__"]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == "pbs") if name in self.sources else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(self.sources[name], f"<{name}>", "exec"), vars(module))


def load(sources: dict[str, str], native: ModuleType) -> ModuleType:
    site.main()
    sys.modules[native.__name__] = native
    sys.meta_path.insert(0, BuiltInPackage(sources))
    return importlib.import_module("pbs._worker")
