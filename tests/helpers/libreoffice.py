"""Has LibreOffice calculate the workbooks that `explain` wrote."""

import re
import shutil
import subprocess
from zipfile import ZipFile

import pytest

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


def recalculated(paths, folder):
    """Their saved values are taken out first, so that none can be ours."""
    for path in paths:
        stripped = 0
        with ZipFile(path) as source, ZipFile(folder / path.name, "w") as target:
            for name in source.namelist():
                content, count = re.subn(rb' t="\w+"(><f[ >][^<]*</f>)<v>[^<]*</v>', rb"\1", source.read(name))
                assert b"</f><v>" not in content
                target.writestr(name, content)
                stripped += count
        assert stripped
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, *(path.name for path in paths)], cwd=folder, check=True, timeout=180)
    return [folder / "out" / path.name for path in paths]
