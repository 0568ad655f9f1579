"""A Dask cluster on this computer, with a process for each worker."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def cluster(folder: Path, workers: int) -> Iterator[tuple[str, list[int]]]:
    """Gives the scheduler's address and the workers' process ids. The scheduler runs in this process."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        local_directory=str(folder / "dask"), silence_logs=logging.ERROR,
    ) as started:  # fmt: skip
        yield started.scheduler_address, [nanny.pid for nanny in started.workers.values()]
