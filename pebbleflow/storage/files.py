"""What all who read or write files share: their hashes, their format numbers, and the system's refusals."""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pebbleflow.errors import PebbleflowError

# Windows's ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL and ERROR_DISK_QUOTA_EXCEEDED.
_FULL_ON_WINDOWS = (39, 112, 1295)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_among(path: Path, others: Iterable[Path | str]) -> bool:
    """Whether it is one of these files, under whatever name."""
    return path.exists() and any(map(path.samefile, filter(os.path.exists, others)))


@contextmanager
def file_errors(place: str, done: str) -> Iterator[None]:
    """Report what the system refuses. `done` completes "It cannot be ..."."""
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise disk_full(place) from None
        raise PebbleflowError(
            f"It cannot be {done}: {error.strerror or error}.",
            place=place,
            fix="Check the path and its permissions, and that no other program holds it open.",
        ) from None


def check_format(found: int, newest: int, place: str) -> None:
    if found > newest:
        raise PebbleflowError(
            f"It has format {found}, and this pebbleflow reads formats up to {newest}.",
            place=place,
            fix="Upgrade pebbleflow.",
        )


def is_disk_full(error: BaseException | None) -> bool:
    """Whether that is behind this error, through whichever library it came."""
    while error:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "winerror", None) in _FULL_ON_WINDOWS
            or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def write_failure(error: Exception) -> str:
    """For a note on what could not be written."""
    return disk_full().cause if is_disk_full(error) else str(error)


def disk_full(place: str = "") -> PebbleflowError:
    return PebbleflowError("The disk is full.", place=place, fix="Free some space on it, and try again.")
