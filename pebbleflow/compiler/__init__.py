"""A workbook to a Program: roles, row rules, blocks of copied formulas, and their order."""

from pebbleflow.compiler.pipeline import compile_pebble
from pebbleflow.ir.description import PebbleDescription, SheetDescription, describe

__all__ = ["PebbleDescription", "SheetDescription", "compile_pebble", "describe"]
