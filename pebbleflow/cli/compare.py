"""The `compare` command."""

import os
import sys
from typing import Any

import click

from pebbleflow.cli.options import calculation_options, input_option, inputs_of, setting_of
from pebbleflow.cli.terminal import json_option, open_workspace, print_json, print_notice


@click.command()
@click.argument("old")
@click.argument("new")
@input_option
@click.option("-o", "--output", metavar="FILE.xlsx", help="Write a workbook of the differences.")
@click.option("--tolerance", type=float, metavar="X", help="Ignore changes up to this amount. By default, 1e-9.")
@click.option(
    "--relative-tolerance",
    type=float,
    metavar="X",
    help="Ignore changes up to this part: 0.01 is 1%. By default, 1e-12.",
)
@click.option("--all-sheets", is_flag=True, help="Compare every calculated table.")
@click.option("--set", "settings", multiple=True, metavar="LABEL=VALUE", help="Change a parameter on both sides.")
@calculation_options
@json_option
def compare(
    old: str, new: str, files: tuple[str, ...], settings: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Run two targets on the same data, and show which results moved.

    OLD and NEW are each a workflow's name, a pebble's NAME[@V], or the path of a workbook. The exit status is 0 if
    the results are the same, and 1 if they differ or could not be compared.
    """
    inputs = inputs_of(files)
    old, new = os.path.expanduser(old), os.path.expanduser(new)
    comparison = open_workspace().compare(old, new, inputs, set=dict(map(setting_of, settings)), **options)
    for notice in comparison.notices:
        print_notice(notice)
    if as_json:
        print_json(comparison)
    else:
        from pebbleflow.cli.compare_report import print_comparison

        print_comparison(comparison)
    sys.exit(0 if comparison.same else 1)
