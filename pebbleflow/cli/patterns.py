"""What a Unix shell does to a file's name, and Windows leaves to the program. It is done to nothing but files."""

import glob
import os
import re


def files_matching(text: str) -> list[str]:
    """Only * and ? are wildcards. A pattern that fits nothing is given back, and is then a missing file."""
    path = os.path.expanduser(text)
    if os.path.lexists(path) or not re.search("[*?]", path):
        return [path]
    found = sorted(filter(os.path.isfile, glob.glob(path.replace("[", "[[]"))))
    # Excel keeps such a file beside each workbook that is open.
    return [one for one in found if not os.path.basename(one).startswith("~$")] or [path]
