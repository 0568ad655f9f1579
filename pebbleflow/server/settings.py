"""Who may talk to the server."""

import os
import re
import secrets
from dataclasses import dataclass, field

from pebbleflow.errors import PebbleflowError
from pebbleflow.storage.files import file_errors
from pebbleflow.storage.folder import Folder

TOKEN_VARIABLE = "PEBBLEFLOW_TOKEN"


@dataclass(frozen=True)
class ServerSettings:
    token: str = field(repr=False)
    # Names by which it may be reached, besides loopback and the address that it listens on.
    hosts: tuple[str, ...] = ()


def token_of(folder: Folder) -> str:
    """The environment's token, or else the workspace's, which is made the first time."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        return _checked(token, TOKEN_VARIABLE)
    path = folder.token
    with file_errors(folder.place(path), "written"):
        if not (path.exists() and path.stat().st_size):
            path.touch(mode=0o600)
            path.chmod(0o600)
            path.write_text(secrets.token_urlsafe(32), encoding="ascii")
        path.chmod(0o600)  # a copy of the workspace may have lost the mode
        return _checked(path.read_text(encoding="ascii", errors="replace").strip(), folder.place(path))


def _checked(token: str, place: str) -> str:
    if not re.fullmatch("[!-~]+", token):
        fix = "Use only ASCII letters, digits and punctuation, with no spaces."
        raise PebbleflowError("This token cannot be sent in a header.", place=place, fix=fix)
    return token
