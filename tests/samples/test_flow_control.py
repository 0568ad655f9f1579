import csv
import shutil
import sqlite3
import subprocess
from contextlib import closing
from decimal import ROUND_HALF_UP, Decimal
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

from pebbleflow.samples import SAMPLES, copy_into

CLONE = Path(__file__).parents[2]
RATES = {"USD": "1", "EUR": "1.0842", "GBP": "1.2731", "JPY": "0.0067", "CHF": "1.1319"}


@pytest.fixture
def samples(samples_in, tmp_path):
    return samples_in(tmp_path)


def cents(amount):
    return float(amount.quantize(Decimal("0.01"), ROUND_HALF_UP))


def sealed(path):
    rows, reserve, seal = [], 0, ""
    for entry in csv.DictReader(path.read_text("utf-8").splitlines()):
        value = cents(Decimal(entry["Amount"]) * Decimal(RATES[entry["Currency"]]))
        reserve = max(0, min(50_000, reserve * 0.999 + value))
        seal = sha256(f"{seal}|{entry['Entry']}|{entry['Account']}|{value:.2f}".encode()).hexdigest()
        rows.append((int(entry["Entry"]), entry["Account"], value, pytest.approx(reserve), seal))
    return rows


def delivered(root):
    with closing(sqlite3.connect(root / "output/ledger.db")) as database:
        return database.execute("select entry, account, value, reserve, seal from ledger").fetchall()


@pytest.mark.parametrize(("claims", "route"), [(0, "Reinsured"), (4, "In house")])
def test_quote_routing_takes_the_side_that_its_book_calls_for(samples, claims, route):
    """The last policy alone makes the book large, unless it is declined."""
    policies = pd.DataFrame({"Policy ID": ["P1", "P2", "P3"], "Insured Value": [20_000, 300_000, 2_000_000]}).assign(
        Born="1980-01-01", Starts="2026-04-01", Region="R17", Cover="Standard", Claims=[0, 0, claims], Garage=False
    )
    result, expected = samples.run("Quote Routing", {"Policies": policies}), []
    for policy, premium, decision in result["Quotes"][["Policy ID", "Premium", "Decision"]].values:
        written = Decimal(0 if decision == "Decline" else f"{premium:.2f}")
        ceded = cents(written * Decimal("0.4") if route == "Reinsured" else max(Decimal(0), written - 5000))
        amounts = map(pytest.approx, (float(written), ceded, float(written) - ceded))
        expected.append([policy, route if written else "Declined", *amounts])
    assert result["Placements"].values.tolist() == expected
    skipped = [step.name for step in result.record.steps if step.status == "skipped"]
    assert skipped == ["Quote Retention" if route == "Reinsured" else "Quote Reinsurance"]


def test_enriched_ledger_delivers_the_newest_entries(samples, cli, tmp_path):
    cli("run", "Enriched Ledger", "-o", "elsewhere.xlsx")
    assert delivered(tmp_path) == sealed(SAMPLES / "Sample Entries.csv")
    newer = tmp_path / "Entries.csv"
    newer.write_text("Entry,Account,Currency,Amount\n1,Sales,GBP,70000\n2,Rent,EUR,-10.5\n", "utf-8")
    cli("data", "add", newer, "--tag", "sample-entries")
    cli("init", "--samples")
    cli("run", "Enriched Ledger")
    assert delivered(tmp_path) == sealed(newer)


def test_a_worker_of_the_users_own_is_left_alone(workspace, tmp_path):
    (tmp_path / "workers").mkdir(exist_ok=True)
    (tmp_path / "workers/ledger_seals.py").write_text("mine = 1\n", "utf-8")
    (notice,) = copy_into(tmp_path)
    assert '"Enriched Ledger" was left out' in notice
    assert (tmp_path / "workers/ledger_seals.py").read_text("utf-8") == "mine = 1\n"


@pytest.mark.skipif(not (shutil.which("git") and (CLONE / ".git").exists()), reason="needs a git checkout")
def test_they_run_in_a_fresh_clone_and_leave_it_clean(cli, tmp_path):
    def git(*arguments, cwd=tmp_path):
        return subprocess.check_output(["git", *arguments], cwd=cwd, encoding="utf-8")

    tracked = git("ls-files", "-z", "library", "workflows", "workers", "datasets", ".gitignore", cwd=CLONE)
    for name in filter(None, tracked.split("\0")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(CLONE / name, tmp_path / name)
    git("init", "-q")
    git("add", "--force", ".")
    before = git("status", "--porcelain")
    cli("run", "Quote Routing")
    cli("run", "Enriched Ledger")
    assert git("status", "--porcelain") == before
    assert delivered(tmp_path) == sealed(SAMPLES / "Sample Entries.csv")
