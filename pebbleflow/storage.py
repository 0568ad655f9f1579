"""Changes files whole or not at all: what is written goes into a draft, is flushed, and is then renamed into place."""

import errno
import os
import platform
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pebbleflow.errors import PebbleflowError

# Two and a half seconds in all.
_PAUSES = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28)
_ABANDONED_AFTER_SECONDS = 7 * 86_400
_DRAFTS = ".draft-*"
_LOCK, _OWNER, _WORK = "lock", "owner", "work"
# Windows's ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL and ERROR_DISK_QUOTA_EXCEEDED.
_FULL_ON_WINDOWS = (39, 112, 1295)


def rename(origin: Path, target: Path) -> None:
    """Replaces a file at `target`. Windows refuses while a reader or a virus scanner has either open, so it waits."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(origin, target)
        time.sleep(pause)
    return os.replace(origin, target)


def flush(path: Path) -> None:
    """Put a file, or a folder's files, on the disk, so that a power cut after a rename leaves none empty."""
    for one in filter(Path.is_file, [path, *path.rglob("*")]):
        with one.open("rb+") as file:
            os.fsync(file.fileno())


def publish(finished: Path, target: Path) -> None:
    """Move a file, or a folder that `target` is not yet, out of its draft."""
    flush(finished)
    keep_permissions(target, finished)
    rename(finished, target)


def keep_permissions(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.copymode(old, new)


def write_file(path: Path, content: bytes | bytearray, drafts_in: Path | None = None) -> None:
    """`drafts_in` is a folder on the same disk, for a file whose own folder is long to list."""
    with draft_folder(drafts_in or path.parent) as draft:
        (draft / "file").write_bytes(content)
        publish(draft / "file", path)


@contextmanager
def draft_folder(home: Path, pattern: str = _DRAFTS) -> Iterator[Path]:
    """A hidden folder in `home` to write in, which is deleted afterwards. So are those that killed commands left."""
    from filelock import FileLock

    clear_drafts(home, pattern)
    draft = home.absolute() / pattern.replace("*", os.urandom(6).hex())
    # On Windows, a file takes a private folder's rights along when it is moved, so colleagues could not open it.
    draft.mkdir(0o777 if os.name == "nt" else 0o700)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        with suppress(OSError, NotImplementedError):  # Some shared drives have no locks.
            stack.enter_context(FileLock(draft / _LOCK, timeout=0))
            (draft / _OWNER).write_bytes(platform.node().encode())
        (draft / _WORK).mkdir()
        stack.callback(shutil.rmtree, draft / _WORK, ignore_errors=True)
        yield draft / _WORK


def clear_drafts(home: Path, pattern: str = _DRAFTS) -> None:
    """Delete those that killed commands left. A live command holds its draft's lock, which any death releases."""
    from filelock import FileLock

    for draft in list(home.glob(pattern)):
        with suppress(OSError, NotImplementedError), ExitStack() as stack:
            if draft.is_symlink() or not (_is_this_machines(draft) or _is_old(draft)):
                continue
            if (draft / _OWNER).exists():
                stack.enter_context(FileLock(draft / _LOCK, timeout=0))
            shutil.rmtree(draft / _WORK, ignore_errors=True)
            stack.close()  # Windows deletes no open file.
            shutil.rmtree(draft)


def _is_this_machines(draft: Path) -> bool:
    """Another machine's lock may not show here. The owner is written only once the lock is held."""
    return (draft / _OWNER).is_file() and (draft / _OWNER).read_bytes() == platform.node().encode()


def _is_old(draft: Path) -> bool:
    return all(time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS for path in (draft, *draft.rglob("*")))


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


def disk_full(place: str = "") -> PebbleflowError:
    return PebbleflowError("The disk is full.", place=place, fix="Free some space on it, and try again.")
