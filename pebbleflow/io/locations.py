"""A file or folder on a disk or at an fsspec URL. Each machine uses its own credentials, so a location holds none."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.messages import WHOM_TO_ASK
from pebbleflow.storage.files import file_errors

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# A password before the host, or a signed query.
_WITH_CREDENTIALS = re.compile(r"://[^/]*:(?!\d+/).*@|^https?://[^/]*@|\?", re.IGNORECASE)
_ETAGS = ("ETag", "etag")
_TIMES = ("mtime", "LastModified", "last_modified", "updated", "created")
_CREDENTIALS = "Check this machine's credentials (for S3, the AWS_ variables or ~/.aws), and what they may do there."


def is_url(given: object) -> bool:
    return isinstance(given, str) and bool(_URL.match(given))


def counted_from(folder: Path, text: str) -> str:
    """A URL as it is, and a path as it reads in a file that lies in this folder."""
    return text if is_url(text) else str(folder / os.path.expanduser(text))


def check_no_credentials(text: str) -> str:
    if is_url(text) and _WITH_CREDENTIALS.search(text):
        raise UsageError(
            "The URL holds a password or a query, which would be kept in the run's record.",
            place=f"{text.partition('://')[0]}://...",
            fix="Give the URL alone, and put the credentials in the environment or in fsspec's settings.",
        )
    return text


@dataclass(frozen=True)
class Location:
    # A URL, or an absolute path.
    address: str

    @staticmethod
    def of(given: str | os.PathLike[str]) -> Location:
        if not is_url(text := os.fspath(given)):
            return Location(os.path.abspath(text))
        scheme, _, rest = check_no_credentials(text).partition("://")
        location = Location(f"{scheme.lower()}://{rest.rstrip('/')}")
        return Location.of(location.opened()[1]) if scheme.lower() in ("file", "local") else location

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.address}/{name}" if self.is_remote else str(Path(self.address, name)))

    def __str__(self) -> str:
        return self.address

    @property
    def is_remote(self) -> bool:
        return is_url(self.address)

    @property
    def name(self) -> str:
        return Path(self.address).name

    @property
    def parent(self) -> Location:
        return Location(self.address.rpartition("/")[0] if self.is_remote else os.path.dirname(self.address))

    def holds(self, other: Location) -> bool:
        """Whether the other is this one, or lies in it."""
        if self.is_remote or other.is_remote:
            return f"{other}/".startswith(f"{self}/")
        return Path(other.address).resolve().is_relative_to(Path(self.address).resolve())

    def opened(self) -> tuple[Any, str]:
        """Its fsspec file system, and its path there."""
        import fsspec

        scheme = self.address.partition("://")[0]
        try:
            fsspec.get_filesystem_class(scheme)
        except ImportError as missing:
            fix = 'Install it with: pip install "pebbleflow[s3]"' if scheme in ("s3", "s3a") else f"{missing}."
            cause = f"The package that reads and writes {scheme}:// is not installed."
            raise PebbleflowError(cause, place=self.address, fix=fix + WHOM_TO_ASK) from None
        except ValueError:
            fix = "Give a path, or a URL that fsspec knows, such as s3://bucket/folder."
            raise UsageError(f"{scheme}:// is no known kind of storage.", place=self.address, fix=fix) from None
        return fsspec.url_to_fs(self.address, use_listings_cache=False)

    @contextmanager
    def errors(self, done: str, place: str = "") -> Iterator[None]:
        """A store's own words are never passed on, since they may quote a key. `done` is "read" or "written"."""
        if not self.is_remote:
            with file_errors(place or self.address, done):
                yield
            return
        try:
            yield
        except PebbleflowError:
            raise
        except Exception as problem:  # Each store's library has exceptions of its own.
            with suppress(Exception):
                self.opened()[0].clear_instance_cache()  # The next try reads the credentials afresh.
            why, fix = _trouble(problem)
            raise PebbleflowError(f"It cannot be {done}: {why}.", place=place or self.address, fix=fix) from None

    def files(self) -> list[str]:
        """The files in it at any depth, with / between folders. A file gives [""], and nothing at all gives []."""
        if self.is_remote:
            store, path = self.opened()
            try:
                found = store.find(path)
            except FileNotFoundError:
                return []
            names = [name[len(path) :].lstrip("/") for name in found if not name.endswith("/")]
            return [name for name in names if name] or names
        if not os.path.isdir(self.address):
            return [""] * os.path.exists(self.address)
        walk = os.walk(self.address, onerror=_raise, followlinks=True)
        return [Path(top, name).relative_to(self.address).as_posix() for top, _, names in walk for name in names]

    def open(self) -> Any:
        if not self.is_remote:
            return pa.OSFile(self.address)
        store, path = self.opened()
        return store.open(path, "rb", cache_type="none")

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def write(self, content: bytes) -> None:
        if self.is_remote:
            store, path = self.opened()
            store.pipe_file(path, content)
        else:
            Path(self.address).write_bytes(content)

    def stamp(self) -> FileStamp:
        if not self.is_remote:
            facts = os.stat(self.address)
            return FileStamp(facts.st_size, str(facts.st_mtime_ns))
        store, path = self.opened()
        about = store.info(path)
        etag, time = (next((str(about[key]) for key in keys if about.get(key)), "") for keys in (_ETAGS, _TIMES))
        return FileStamp(about["size"], "" if etag else time, etag.strip('"'))


@dataclass(frozen=True)
class FileStamp:
    """What changes when a file is written again, and costs nothing to find out."""

    size: int
    time: str
    # An object store's own fingerprint of the content.
    etag: str = ""


def _raise(problem: OSError) -> None:
    raise problem


def _trouble(problem: Exception) -> tuple[str, str]:
    kind = type(problem).__name__
    if isinstance(problem, PermissionError):
        return "access was refused", _CREDENTIALS
    if "Credential" in kind:
        return "no usable credentials were found", _CREDENTIALS
    if isinstance(problem, FileNotFoundError):
        return "it is not there, or its bucket is not", "Check the URL."
    why = os.strerror(problem.errno) if isinstance(problem, OSError) and problem.errno else kind
    return f"the store failed or did not answer ({why})", "Check the URL, the store's endpoint and the credentials."
