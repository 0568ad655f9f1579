"""Files that come with a request, or go with an answer."""

import re
import shutil
from pathlib import Path
from urllib.parse import quote

from starlette.datastructures import UploadFile

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import checked_name
from pebbleflow.storage.files import file_errors


def save_upload(upload: UploadFile, folder: Path) -> Path:
    """Under its own name, which must be that of a plain file on every system."""
    name, fix = upload.filename or "", "Rename the file."
    stem, dot, suffix = name.rpartition(".") if re.search(r"\.[A-Za-z0-9]{1,10}\Z", name) else (name, "", "")
    path = folder / f"{checked_name(stem, 'file', fix=fix)}{dot}{suffix}"
    if path.exists():
        raise PebbleflowError("Two files have this name.", place=path.name, fix="Rename one of them.")
    with file_errors(path.name, "stored"), path.open("xb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


def attachment(name: str) -> dict[str, str]:
    """The header that has a browser save an answer under this name, whatever the name holds."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f\x7f]', "_", name)
    plain, exact = re.sub(r"[^A-Za-z0-9 ._()@-]", "_", name), quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{exact}"}
