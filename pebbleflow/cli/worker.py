"""The command that offers Python workers to a cluster."""

from contextlib import suppress

import click

import pebbleflow
from pebbleflow.cli.terminal import open_workspace, print_message
from pebbleflow.errors import PebbleflowError


@click.command()
@click.argument("module")
@click.option("--scheduler", metavar="ADDRESS", required=True, help="The Dask scheduler, such as tls://HOST:8786.")
def worker(module: str, scheduler: str) -> None:
    """Offer a module's Python workers to remote steps, until Ctrl-C.

    MODULE is a .py file, the name of one in workers/, or an installed module.
    """
    root = click.get_current_context().obj
    with suppress(PebbleflowError):  # It needs no workspace.
        root = open_workspace().root
    try:
        pebbleflow.offer_workers(module, scheduler, root=root, notify=print_message)
    except KeyboardInterrupt:
        print_message("Stopped.")
