"""Keeps every name of an earlier release importable from where it was.

Nothing in the project uses these names. The table is text, so that no old name loads anything
until a program asks for it, and so that it can serve `gateway` and `mcp_tools` from down here.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from inspect import isfunction
from operator import attrgetter
from pkgutil import resolve_name
from types import ModuleType

MOVED_MODULES: dict[str, str] = {}

MOVED_NAMES: dict[str, dict[str, str]] = {
    "gateway.storage.database": {
        name: f"gateway.storage.postgresql:{name}"
        for name in ("postgresql", "take_write_lock", "STALLED_SECONDS")
    },
    "gateway.web.app.connections": {
        "preview_undo": "gateway.web.app.undo:preview_undo",
        "undo": "gateway.web.app.undo:undo",
    },
}
"""By today's module: an old name and its `module:name` now, or `Class.old` and its new name."""


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MOVED_MODULES:
            return ModuleSpec(name, _MovedModule(name, __file__))
        if name in MOVED_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
            return spec
        return None


class _MovedModule(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(MOVED_MODULES[self.name])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        moved = {}
        for old, new in MOVED_NAMES[self.name].items():
            class_name, _, member = old.rpartition(".")
            if class_name:
                _add_old_member(getattr(module, class_name), member, new)
            else:
                moved[old] = new
        vars(module)["__getattr__"] = partial(_find_moved, self.name, moved)
        vars(module)["__dir__"] = lambda: [*vars(module), *moved]


def _add_old_member(owner: type, old: str, new: str) -> None:
    method = resolve_name(new) if ":" in new else getattr(owner, new, None)
    setattr(owner, old, method if isfunction(method) else property(attrgetter(new)))


def _find_moved(module: str, moved: dict[str, str], name: str) -> object:
    if name not in moved:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(moved[name])
