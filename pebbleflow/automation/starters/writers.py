"""Which files a program still has open for writing."""

import sys
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import _winapi

    _SHARE_READ, _SHARING_VIOLATION = 1, 32

    def being_written(paths: list[Path]) -> set[Path]:
        """Windows lets no reader shut out a writer that came first, on this machine or through a share."""
        found = set()
        for path in paths:
            try:
                _winapi.CloseHandle(
                    _winapi.CreateFile(str(path), _winapi.GENERIC_READ, _SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0)
                )
            except OSError as error:
                if error.winerror == _SHARING_VIOLATION:
                    found.add(path)
        return found

else:
    import psutil

    def being_written(paths: list[Path]) -> set[Path]:
        """Among the programs that this user may see. macOS does not say why a file is open, so a reader counts too."""
        by_name, found = {path.name: path for path in paths}, set()
        for process in psutil.process_iter() if paths else ():
            with suppress(psutil.Error, OSError):
                for file in process.open_files():
                    path = by_name.get(Path(file.path).name)
                    if path and getattr(file, "mode", "") != "r" and path.samefile(file.path):
                        found.add(path)
        return found
