"""Finds the workflows that are bound to a dataset by its id."""

import tomllib

from pebbleflow.storage.files import file_errors
from pebbleflow.storage.folder import WORKFLOWS, Folder


def workflows_pinning(dataset_id: str, folder: Folder) -> list[str]:
    with file_errors(WORKFLOWS, "read"):
        paths = sorted(path for path in folder.workflows.iterdir() if path.suffix.lower() == ".toml")
        return [path.stem for path in paths if _pins(path.read_text("utf-8-sig", "replace"), dataset_id)]


def _pins(text: str, dataset_id: str) -> bool:
    try:
        entries = tomllib.loads(text).get("inputs", {}).values()
        return any(entry.get("dataset", "").strip().lower() == dataset_id for entry in entries if entry != "upstream")
    except (tomllib.TOMLDecodeError, AttributeError):
        # A workflow with a mistake in it will be mended, and then needs its data.
        return dataset_id in text.lower()
