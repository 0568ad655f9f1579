"""Finds workers in a workspace's workers/ folder, and in installed packages."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import suggest
from pebbleflow.storage.folder import WORKERS
from pebbleflow.workers.declaration import is_worker
from pebbleflow.workers.packages import WorkerPackage
from pebbleflow.workers.spec import WorkerSpec, failure_of, spec_of

_ENTRY_POINTS = "pebbleflow.workers"
_DECORATE = "Put @pebbleflow.worker(...) above it."


def find_worker(reference: str, root: Path | None) -> WorkerSpec:
    """By a function's name, in the workspace `root` or else among the entry points; or as "package.module:function"."""
    folder = WorkerPackage(root.absolute() / WORKERS) if root else None
    module, _, name = (part.strip() for part in reference.rpartition(":"))
    if folder and (own := module.removesuffix(".py")) in folder.files:
        return _named(name, folder.load(own), folder)
    if module:
        return _named(name, _installed(module), None)
    if folder and name.isidentifier() and (spec := _in_folder(name, folder)):
        return spec
    points = metadata.entry_points(group=_ENTRY_POINTS)
    if name in points.names:
        return _of_entry_point(points[name])
    known = suggest(name, [*(_declared_names(folder) if folder else ()), *sorted(points.names)])
    fix = known or f"Write it in a .py file in {WORKERS}/, under @pebbleflow.worker(...)."
    raise PebbleflowError(f'There is no worker "{reference}".', fix=fix)


def list_workers(root: Path | None, notify: Callable[[str], None] = lambda text: None) -> list[WorkerSpec]:
    """The workspace's workers, then those of the entry points. `notify` is told of each that cannot be loaded."""
    found: list[WorkerSpec] = []
    if root:
        folder = WorkerPackage(root.absolute() / WORKERS)
        for file in _files_with_workers(folder):
            with _told(notify):
                for name in _worker_names(module := folder.load(file)):
                    with _told(notify):
                        found.append(_named(name, module, folder))
    for point in metadata.entry_points(group=_ENTRY_POINTS):
        with _told(notify):
            found.append(_of_entry_point(point))
    return list({(spec.name, spec.source): spec for spec in found}.values())


def workers_of(module: str, root: Path | None) -> list[WorkerSpec]:
    """Those of a .py file, of a file in the workspace's workers/ folder by its name, or of an installed module."""
    file = (Path(module) if module.endswith(".py") else Path(root or "", WORKERS, f"{module}.py")).absolute()
    if folder := WorkerPackage(file.parent) if file.is_file() else None:
        if file.stem not in folder.files:
            raise PebbleflowError("Python cannot import a file of this name.", place=module, fix="Rename it.")
        loaded = folder.load(file.stem)
    elif module.endswith(".py"):
        raise PebbleflowError("There is no such file.", place=module, fix="Give the path of a Python file.")
    else:
        loaded = _installed(module)
    if not (names := _worker_names(loaded)):
        raise PebbleflowError("It has no workers.", place=module, fix="Put @pebbleflow.worker(...) above a function.")
    return [_named(name, loaded, folder) for name in names]


@contextmanager
def _told(notify: Callable[[str], None]) -> Iterator[None]:
    try:
        yield
    except PebbleflowError as error:
        notify(str(error))


def _worker_names(module: ModuleType) -> list[str]:
    return [name for name, value in list(vars(module).items()) if is_worker(value)]


def _in_folder(name: str, folder: WorkerPackage) -> WorkerSpec | None:
    """Only files that define the name are run, so a broken one blocks no other's workers."""
    defines = re.compile(rb"^[ \t]*(async +)?def +%b\b|^%b *=" % ((re.escape(name).encode(),) * 2), re.MULTILINE)
    files = [file for file in folder.files if defines.search(folder.sources[file])]
    files = [file for file in _files_with_workers(folder) if file in files] or files
    modules = [folder.load(file) for file in files]
    having = [module for module in modules if is_worker(getattr(module, name, None))]
    if len({getattr(module, name) for module in having}) > 1:
        own = [folder.name_of(module.__name__) for module in having]
        cause = f'The worker "{name}" is in both {own[0]}.py and {own[1]}.py.'
        raise PebbleflowError(cause, place=str(folder.path), fix=f'Rename one, or write "{own[0]}:{name}".')
    return _named(name, (having or modules)[0], folder) if modules else None


def _files_with_workers(folder: WorkerPackage) -> list[str]:
    return [file for file, source in folder.sources.items() if re.search(rb"@[\w.]*worker\b|worker\(", source)]


def _declared_names(folder: WorkerPackage) -> Iterator[str]:
    for source in folder.sources.values():
        for name in re.findall(rb"@[\w.]*worker\b.*?\bdef +(\w+)", source, re.DOTALL):
            yield name.decode()


def _named(name: str, module: ModuleType, folder: WorkerPackage | None) -> WorkerSpec:
    function, place = getattr(module, name, None), getattr(module, "__file__", None) or module.__name__
    if function is None:
        fix = suggest(name, _worker_names(module))
        raise PebbleflowError(f'It has no function "{name}".', place=place, fix=fix)
    if not is_worker(function):
        raise PebbleflowError(f'"{name}" is not declared as a worker.', place=place, fix=_DECORATE)
    if folder and (file := folder.name_of(function.__module__)):
        return spec_of(name, function, folder.files[file], folder.sha256(file))
    home = sys.modules.get(function.__module__, module)
    return spec_of(name, function, Path(getattr(home, "__file__", None) or place), _hash_as_imported(home))


@cache
def _hash_as_imported(module: ModuleType) -> str:
    """An installed module is imported once, so a later edit of its file is not what runs."""
    try:
        return hashlib.sha256(Path(inspect.getfile(module)).read_bytes()).hexdigest()
    except (OSError, TypeError):
        fix = "Put the worker in a .py file."
        raise PebbleflowError("Its source cannot be read, for the record.", place=module.__name__, fix=fix) from None


def _of_entry_point(point: metadata.EntryPoint) -> WorkerSpec:
    return _named(point.attr or point.name, _installed(point.module), None)


def _installed(name: str) -> ModuleType:
    top = None
    with suppress(ImportError, ValueError):
        top = find_spec(name.partition(".")[0])
    if top is None:
        fix = f"Install its package beside pebbleflow, or put the file in the workspace's {WORKERS}/ folder."
        raise PebbleflowError(f'There is no module "{name}".', fix=fix)
    try:
        return import_module(name)
    except (Exception, SystemExit) as error:
        raise failure_of(error, Path(top.origin or name).parent, name) from None
