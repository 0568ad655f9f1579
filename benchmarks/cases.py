"""Input files and their answers, made once and kept in benchmarks/.cache."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.answers import SAMPLES
from benchmarks.jobs import LEDGER, Job, labels

HERE = Path(__file__).resolve().parent


def cache_folder() -> Path:
    """Named after all that the inputs and answers depend on, so that a stale one is never used."""
    sources = [HERE / "answers.py", HERE / "jobs.py", HERE / "cases.py", HERE / "workbooks.py"]
    sources += [HERE / "bulky_jobs.py", HERE / "real_models.py"]
    sources += [SAMPLES / name for name in ("make_bonds.py", "Quote.xlsx", "Ledger.xlsx")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources) + np.__version__.encode())
    return HERE / ".cache" / digest.hexdigest()[:12]


def kept(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        print(f"  making {path.parent.name}/{path.name}", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_stem("partial")
        write(partial)
        partial.replace(path)
    return path


@dataclass(frozen=True)
class Case:
    """A job at one size. Past the job's usual size its rows repeat under new IDs, as answers are slow to work out."""

    job: Job
    rows: int
    cache: Path

    @property
    def folder(self) -> Path:
        return self.cache / f"{self.job.name}-{self.rows}"

    def inputs(self) -> pa.Table:
        return self._repeated(self.job.inputs(min(self.rows, self.job.rows)))

    def csv(self) -> Path:
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        return kept(self.folder / f"{self.job.source}.csv", lambda to: pyarrow.csv.write_csv(self.inputs(), to, plain))

    def answer(self) -> pa.Table:
        if self.rows > self.job.rows:
            return self._repeated(Case(self.job, self.job.rows, self.cache).answer())
        return pq.read_table(kept(self.folder / "answer.parquet", lambda to: pq.write_table(self._work_out(), to)))

    def _work_out(self) -> pa.Table:
        parts = self.inputs().to_batches(self.rows if self.job is LEDGER else 2000)  # ledger rows see each other
        tables = [pa.Table.from_pylist(self.job.answer(part.to_pylist())) for part in parts]
        return pa.concat_tables(tables, promote_options="permissive")

    def _repeated(self, table: pa.Table) -> pa.Table:
        if len(table) == self.rows:
            return table
        positions = np.arange(self.rows)
        first = table[0][0].as_py()
        ids = labels(first[0], positions + 1) if isinstance(first, str) else pa.array(positions + 1)
        return table.take(positions % len(table)).set_column(0, table.column_names[0], ids)
