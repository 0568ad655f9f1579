"""The `data` commands."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

import pebbleflow
from pebbleflow.cli.options import reading_options
from pebbleflow.cli.terminal import console, json_option, open_workspace, print_json, print_message, table


@click.group()
def data() -> None:
    """Keep tables for workflows to read, by id or by tag."""


@data.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="What workflows find it by. May be repeated.")
@click.option("--sheet", metavar="NAME", help="The workbook's sheet. By default it is chosen when used, as with -i.")
@reading_options
@json_option
def add(file: Path, as_json: bool, **options: Any) -> None:
    """Keep a copy of a data file as a dataset."""
    dataset = open_workspace().datasets.add(os.path.expanduser(file), **options)
    if as_json:
        print_json(dataset)
        return
    rows = "" if dataset.rows is None else f", {pebbleflow.counted(dataset.rows, 'row')}"
    tags = f", tagged {', '.join(dataset.tags)}" if dataset.tags else ""
    click.echo(f"Added dataset {click.style(dataset.id, bold=True)} ({dataset.source}{rows}){tags}")


@data.command("list")
@click.option("--tag", metavar="TAG", help="Only those with this tag.")
@json_option
def list_datasets(tag: str | None, as_json: bool) -> None:
    """List the datasets, oldest first."""
    datasets = open_workspace().datasets.list(tag)
    if as_json:
        print_json(datasets)
    elif not datasets:
        which = f' with the tag "{tag}"' if tag else ""
        print_message(f"There are no datasets{which}. Add one with `pebbleflow data add FILE --tag TAG`.")
    else:
        rows = [(one.id, ", ".join(one.tags), _rows(one), _added(one), one.source) for one in datasets]
        console().print(table(["Dataset", "Tags", "Rows", "Added", "From"], rows, ["Rows"]))


@data.command()
@click.argument("dataset_id", metavar="ID")
@json_option
def show(dataset_id: str, as_json: bool) -> None:
    """Show a dataset, and check it against its hash."""
    datasets = open_workspace().datasets
    dataset = datasets.show(dataset_id)
    if as_json:
        print_json(dataset)
        return
    facts = {
        "Tags": ", ".join(dataset.tags), "Added": _added(dataset), "From": dataset.source, "Sheet": dataset.sheet,
        "Rows": _rows(dataset), "Columns": ", ".join(dataset.columns), "Dates": dataset.dates,
        "Decimal": dataset.decimal, "Totals": dataset.totals, "Encoding": dataset.encoding,
        "Kept at": str(datasets.path(dataset)), "SHA-256": dataset.sha256,
    }  # fmt: skip
    console().print(table(["Dataset", dataset.id], [(label, text) for label, text in facts.items() if text]))


@data.command()
@click.argument("dataset_id", metavar="ID")
@click.option("--force", is_flag=True, help="Remove it even if a workflow is bound to its id.")
@json_option
def remove(dataset_id: str, force: bool, as_json: bool) -> None:
    """Delete a dataset for good. Runs that used it can still be explained."""
    removed = open_workspace().datasets.remove(dataset_id, force=force)
    if as_json:
        print_json({"removed": removed})
    else:
        click.echo(f"Removed dataset {removed}")


def _rows(dataset: pebbleflow.Dataset) -> str:
    return "" if dataset.rows is None else f"{dataset.rows:,}"


def _added(dataset: pebbleflow.Dataset) -> str:
    return f"{dataset.added_at.astimezone():%Y-%m-%d %H:%M}"
