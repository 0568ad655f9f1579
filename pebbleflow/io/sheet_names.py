"""Names that Excel takes for a sheet, and that every system takes for a file."""

import re
import unicodedata

_SHEET_NAME_LENGTH = 31
_FILE_NAME_LENGTH = 60
_RESERVED_FILE = re.compile(r"^(con|prn|aux|nul|com[0-9]|lpt[0-9])(?= *(\.|$))", re.IGNORECASE)


def sheet_name(wanted: str, taken: set[str]) -> str:
    name = re.sub(r"[\x00-\x1f\[\]:*?/\\]", "_", wanted).strip("' ") or "Sheet"
    taken.add("history")  # Excel keeps this name for itself.
    return _unique(name, _SHEET_NAME_LENGTH, taken)


def file_name(wanted: str, taken: set[str]) -> str:
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", wanted).strip(". ") or "Sheet"
    return _unique(_RESERVED_FILE.sub(r"\1_", name), _FILE_NAME_LENGTH, taken)


def column_name(wanted: str, taken: set[str]) -> str:
    """Parquet readers cannot tell two columns of one name apart."""
    name, count = wanted, 1
    while name in taken:
        count += 1
        name = f"{wanted} ({count})"
    taken.add(name)
    return name


def _unique(name: str, length: int, taken: set[str]) -> str:
    """`name`, or else `name (2)`, `name (3)`..., which is added to those taken. Case does not count."""
    count = 1
    while True:
        suffix = f" ({count})" if count > 1 else ""
        # Excel counts in UTF-16.
        stem = name.encode("utf-16-le", "replace")[: 2 * (length - len(suffix))].decode("utf-16-le", "ignore")
        candidate = stem.rstrip("' ") + suffix
        if (key := unicodedata.normalize("NFC", candidate).casefold()) not in taken:
            taken.add(key)
            return candidate
        count += 1
