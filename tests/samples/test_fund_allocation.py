import random
from collections import Counter
from datetime import date
from fractions import Fraction
from math import floor

import pandas as pd
import pytest

from pebbleflow.errors import PebbleflowError

HEADERS = {
    "Funds": ["Fund ID", "Fund", "Trust"],
    "Share Classes": ["Fund ID", "Class", "Shares", "NAV"],
    "Invoices": ["Invoice", "Date", "Trust", "Category", "Amount"],
}


@pytest.fixture(scope="module")
def workspace(samples_in, tmp_path_factory):
    return samples_in(tmp_path_factory.mktemp("funds"))


def books(seed):
    """Money is in exact fractions."""
    rng = random.Random(seed)
    funds = [(f"F{i}", f"Fund {i}", f"Trust {i % 4}") for i in range(15)]
    classes = [
        (fund, name, rng.randrange(10**7), Fraction(rng.randrange(500, 9000), 100))
        for fund, _, _ in funds
        for name in rng.sample("ACIR", rng.randint(1, 4))
    ]
    rng.shuffle(classes)
    amounts = [Fraction(rng.randrange(-(10**5), 10**6), 100) for _ in range(60)]
    invoices = [(f"N{i}", date(2026, 3, 31), rng.choice(funds)[2], "Audit", each) for i, each in enumerate(amounts)]
    return {"Funds": funds, "Share Classes": classes, "Invoices": invoices}


def run(workspace, data):
    frames = {
        name: pd.DataFrame(
            [[float(v) if isinstance(v, Fraction) else v for v in row] for row in rows], columns=HEADERS[name]
        )
        for name, rows in data.items()
    }
    return workspace.run("Fund Allocation", frames)


def charges_in_cents(data):
    trust_of, charges = {fund: trust for fund, _, trust in data["Funds"]}, {}
    for invoice, _, trust, _, amount in data["Invoices"]:
        assets = {(f, name): shares * nav for f, name, shares, nav in data["Share Classes"] if trust_of[f] == trust}
        exact = {key: amount * 100 * value / sum(assets.values()) for key, value in assets.items()}
        spare = int(amount * 100) - sum(map(floor, exact.values()))
        lucky = sorted(exact, key=lambda key: -(exact[key] % 1))[:spare]
        charges |= {(invoice, *key): floor(value) + (key in lucky) for key, value in exact.items()}
    return charges


@pytest.mark.parametrize("seed", [1, 2])
def test_the_charges_agree_with_exact_arithmetic(workspace, seed):
    data = books(seed)
    result, expected, totals = run(workspace, data), charges_in_cents(data), Counter()
    rows = result["Allocations"][["Invoice", "Fund ID", "Class", "Charge"]].itertuples(index=False, name=None)
    assert list(rows) == [(*key, cents / 100) for key, cents in expected.items()]
    for key, cents in expected.items():
        totals[key[1:]] += cents / 100
    assert result["Class Expenses"].set_index(["Fund ID", "Class"])["Expenses"].to_dict() == pytest.approx(dict(totals))
    assert result["Tie-Out"]["Allocated"].tolist() == pytest.approx([float(row[-1]) for row in data["Invoices"]])


@pytest.mark.parametrize(
    ("sheet", "row", "message"),
    [
        ("Funds", ("f3", "Again", "Trust 1"), 'unique.*"f3"'),
        ("Share Classes", ("F99", "A", 10, 10), 'not-blank.*Class Assets.*"Trust"'),
        ("Share Classes", ("F1", "Z", 10, -10), "allowed-values.*NAV.*-10"),
        ("Invoices", ("N7", date(2026, 4, 1), "Trust 1", "Legal", 5), 'unique.*"N7"'),
        ("Invoices", ("X", date(2026, 4, 1), "Trust 1", "Lunch", 5), 'allowed-values.*"Lunch"'),
        ("Invoices", ("X", date(2026, 4, 1), "Trust 9", "Legal", 5), "not-blank.*Exact Shares"),
    ],
)
def test_bad_books_stop_the_run(workspace, sheet, row, message):
    data = books(1)
    data[sheet].append(row)
    with pytest.raises(PebbleflowError, match=message):
        run(workspace, data)
