"""How the files of a result in parts are named, for those who write it and those who read it."""

import re

# Lists the files of a result folder that are ours. Readers of a folder of Parquet skip names with a dot.
MANIFEST = ".pebbleflow-result.json"
# They stand in a sheet's folder on an object store while its parts are being replaced. They are not Parquet, so any
# reader fails on them. One sorts first and one last, for a listing that comes in pages.
GUARDS = ("0-result-is-being-replaced.parquet", "z-result-is-being-replaced.parquet")
# The count shows a part that is missing. The version is one run's alone, so a slow reader never mixes two results.
OWN_PART = re.compile(r"part-(?P<number>\d+)-of-(?P<count>\d+)-(?P<version>[0-9a-f]{12})\.parquet")


def part_name(number: int, count: int, version: str) -> str:
    width = max(len(str(count)), 5)
    return f"part-{number:0{width}}-of-{count:0{width}}-{version}.parquet"


def is_hidden(name: str) -> bool:
    """As for Spark and Arrow: _SUCCESS, .crc files, and all in a folder such as _temporary."""
    return any(one.startswith(".") or (one.startswith("_") and "=" not in one) for one in name.split("/"))


def is_foreign(name: str) -> bool:
    """Whether this file in a sheet's folder is someone else's."""
    return not (OWN_PART.fullmatch(name) or name in GUARDS or is_hidden(name))
