"""Stored tables that never change, found by id or by tag."""

from pebbleflow.datasets.manifest import Dataset, DatasetBinding
from pebbleflow.datasets.store import Datasets

__all__ = ["Dataset", "DatasetBinding", "Datasets"]
