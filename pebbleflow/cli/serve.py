"""The commands that go on until Ctrl-C: `serve` and `worker`."""

from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec

import click

import pebbleflow
from pebbleflow.cli.terminal import open_workspace, print_message, print_notice
from pebbleflow.errors import PebbleflowError

_EXTRA = ("fastapi", "uvicorn", "python_multipart")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8420, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", "allowed_hosts", metavar="NAME", multiple=True, help="Another host name to answer to.")
@click.option("--memory", metavar="SIZE", help="The budget of each run, such as 2GB.")
def serve(port: int, host: str, allowed_hosts: tuple[str, ...], memory: str | None) -> None:
    """Serve the library, the builder and the HTTP API, and run starters, until Ctrl-C."""
    if not all(map(find_spec, _EXTRA)):
        raise PebbleflowError("The server is not installed.", fix='Install it with: pip install "pebbleflow[server]"')
    from pebbleflow.server import serving

    # Every request that reads the library would tell of a broken workbook again.
    notify = lru_cache(maxsize=1000)(print_notice)
    workspace = pebbleflow.Workspace(click.get_current_context().obj, notify=notify, memory=memory)

    def announce(link: str, is_loopback: bool) -> None:
        if not is_loopback:
            print_notice("Other machines can reach this server, and HTTP is not encrypted. Use an HTTPS proxy.")
        print_message(f"Serving {workspace.root}. Ctrl-C stops it. This link signs a browser in:")
        click.echo(link)

    try:
        serving.serve(workspace, host, port, allowed_hosts, announce)
    except KeyboardInterrupt:
        print_message("Stopped.")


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
