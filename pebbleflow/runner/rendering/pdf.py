"""Has LibreOffice turn workbooks into PDF files."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.limits import PDF_SECONDS, LimitError
from pebbleflow.messages import WHOM_TO_ASK
from pebbleflow.names import file_name

# So many paths fit in a command line on Windows.
_FILES_TO_A_PROCESS = 100
_ROOM = len(" (100)")
_POLL_SECONDS = 0.1


def find_libreoffice(place: str) -> str:
    on_windows = (os.environ.get(name) for name in ("PROGRAMFILES", "PROGRAMFILES(X86)"))
    folders = [Path(folder, "LibreOffice", "program") for folder in on_windows if folder]
    folders += [Path(home, "Applications/LibreOffice.app/Contents/MacOS") for home in ("/", os.path.expanduser("~"))]
    path = os.pathsep.join([*os.get_exec_path(), *map(str, folders)])
    if found := shutil.which("soffice", path=path) or shutil.which("libreoffice", path=path):
        return found
    fix = "Install it, or put the folder of its program soffice on PATH." + WHOM_TO_ASK + " Or do without PDF files."
    raise UsageError("PDF files are made by LibreOffice, which was not found.", place=place, fix=fix)


def convert_to_pdf(program: str, workbooks: Sequence[Path], check_cancel: Callable[[], None]) -> None:
    """Each PDF goes beside its workbook. With a profile of its own, it leaves an open LibreOffice alone."""
    with TemporaryDirectory(prefix="pebbleflow-pdf-", ignore_cleanup_errors=True) as home:
        profile = f"-env:UserInstallation={Path(home, 'profile').as_uri()}"
        command = [program, profile, "--headless", "--norestore", "--convert-to", "pdf", "--outdir", home]
        for start in range(0, len(workbooks), _FILES_TO_A_PROCESS):
            # A process writes to one folder, and statements in different folders can have the same name.
            batch, taken = workbooks[start : start + _FILES_TO_A_PROCESS], set[str]()
            copies = [Path(home, file_name(path.stem, taken, len(path.stem) + _ROOM) + ".xlsx") for path in batch]
            for path, copy in zip(batch, copies, strict=True):
                shutil.copyfile(path, copy)
            _run([*command, *map(str, copies)], check_cancel)
            for path, copy in zip(batch, copies, strict=True):
                copy.unlink()
                if not copy.with_suffix(".pdf").is_file():
                    fix = "Check that LibreOffice Calc is installed, and that it can open the pebble's workbook."
                    raise PebbleflowError("LibreOffice made no PDF of it.", place=path.name, fix=fix)
                shutil.copyfile(copy.with_suffix(".pdf"), path.with_suffix(".pdf"))


def _run(command: list[str], check_cancel: Callable[[], None]) -> None:
    deadline, nothing = time.monotonic() + PDF_SECONDS.value, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing) as process:
        try:
            while process.poll() is None:
                check_cancel()
                if time.monotonic() > deadline:
                    fix = f"To give it longer, raise the limit with the environment variable {PDF_SECONDS.setting}."
                    fix += WHOM_TO_ASK
                    raise LimitError(f"It did not finish within {PDF_SECONDS.value:,} s.", place="LibreOffice", fix=fix)
                time.sleep(_POLL_SECONDS)
        finally:
            if process.poll() is None:
                _kill(process.pid)


def _kill(pid: int) -> None:
    """The program that was started only launches the one that does the work."""
    with suppress(psutil.NoSuchProcess):
        launcher = psutil.Process(pid)
        for process in [launcher, *launcher.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
