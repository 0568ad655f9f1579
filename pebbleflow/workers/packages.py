"""Imports a folder's Python files as a package of its own, from the very bytes that were hashed."""

from __future__ import annotations

import ast
import builtins
import hashlib
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.workers.spec import failure_of

_PREFIX = "_pebbleflow_workers_"
# By package name. Those of edited folders stay, since a run that is under way may yet import from them.
_FOLDERS: dict[str, WorkerPackage] = {}
_LOCK = threading.Lock()


class WorkerPackage(Loader):
    """The files as they were at one moment. Any edit gives another package, so nothing stale is ever called."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # By dotted name.
        self.files = dict(_python_files(path, ""))
        try:
            self.sources = {name: file.read_bytes() for name, file in self.files.items()}
        except OSError as error:
            raise PebbleflowError(f"It cannot be read ({error.strerror}).", place=str(error.filename)) from None
        self.package = _PREFIX + hashlib.sha256(repr((path, self.sources)).encode()).hexdigest()[:16]

    def load(self, name: str) -> ModuleType:
        with _LOCK:
            if not _FOLDERS:
                sys.meta_path.insert(0, _Finder())
            _FOLDERS.setdefault(self.package, self)
        try:
            return import_module(f"{self.package}.{name}")
        except (Exception, SystemExit) as error:
            raise failure_of(error, self.path, str(self.files[name])) from None

    def name_of(self, module: str) -> str | None:
        """The dotted name in this folder of a module that was loaded from it."""
        return module.removeprefix(f"{self.package}.") if module.startswith(f"{self.package}.") else None

    def sha256(self, *names: str) -> str:
        """A file's own hash; or, where it imports others of the folder, the hash of their hashes."""
        found = list(dict.fromkeys(names))
        for name in found:
            found += sorted(self._imported_by(name) - set(found))
        hashes = [hashlib.sha256(self.sources[name]).hexdigest() for name in found]
        return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()

    def _imported_by(self, name: str) -> set[str]:
        """Also inside functions. It errs on the side of too many."""
        words = set[str]()
        with suppress(SyntaxError, ValueError):
            for node in ast.walk(ast.parse(self.sources[name])):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    for dotted in (getattr(node, "module", None) or "", *(alias.name for alias in node.names)):
                        words.update(dotted.split("."))
        return {other for other in self.sources if other.rpartition(".")[2] in words}

    def exec_module(self, module: ModuleType) -> None:
        if name := self.name_of(module.__name__):
            module.__file__ = str(self.files[name])
            module.__dict__["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.sources[name], module.__file__, "exec", dont_inherit=True), module.__dict__)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        """`import sibling` finds the sibling, for this folder's files alone: sys.path is left as it is."""
        top = name.partition(".")[0]
        is_itself = (globals or {}).get("__name__") == f"{self.package}.{name}"
        if level or top not in self.files or top in sys.stdlib_module_names or top == "pebbleflow" or is_itself:
            return builtins.__import__(name, globals, locals, fromlist, level)
        return builtins.__import__(name, {"__package__": self.package}, None, fromlist, 1)


class _Finder(MetaPathFinder):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        folder = _FOLDERS.get(package)
        if folder is None or (name and name not in folder.files):
            return None
        return ModuleSpec(fullname, folder, is_package=not name or folder.files[name].name == "__init__.py")


def _python_files(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for file in sorted(folder.glob("*.py")):
        if "." not in file.stem and file.stem != "__init__" and file.is_file():
            yield prefix + file.stem, file
    for file in sorted(folder.glob("*/__init__.py")):
        yield prefix + file.parent.name, file
        yield from _python_files(file.parent, f"{prefix}{file.parent.name}.")
