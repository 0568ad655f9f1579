"""Reads on another thread, while the caller works on what was read before."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from pebbleflow.io.source import RowBlock


def one_ahead(blocks: Generator[RowBlock, None, None]) -> Iterator[RowBlock]:
    """The same blocks, and any error in its turn."""
    pool = ThreadPoolExecutor(1, "pebbleflow-reader")
    coming = pool.submit(next, blocks, None)
    try:
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block
    finally:
        coming.add_done_callback(lambda _: blocks.close())
        pool.shutdown(wait=False)
