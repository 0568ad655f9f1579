"""Deliveries to tables that exist already, on SQLite and on a real PostgreSQL."""

from decimal import Decimal

import pytest
import sqlalchemy as sa

from tests.deliveries.steps import RUN, delivery, entries
from tests.helpers.workbooks import save_workbook

LONG = "Present value of all the coupons and of the principal at the end of the year"
on_postgres = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


@pytest.fixture
def deliver(cli, flow, database):
    """Delivers Account, and one more column of each row with this value, written in TOML."""

    def run(value, mode="append", status=0):
        stages = f'convert = ["Account"]\nenrich = {{ value = {value} }}'
        flow(delivery(f'{database.place}\nmode = "{mode}"', stages=stages))
        return " ".join(cli(*RUN, status=status).output.split())

    return run


def test_replace_keeps_the_key_and_indexes_when_a_value_does_not_fit(cli, flow, workspace, database, tmp_path):
    sheets = {"Entries": [["Account", "Amount"], ["a", 1], ["b", 2]], "Ledger": [["Account", "Share"]]}
    sheets["Ledger"] += [[f"=Entries!A{r}", f'=IFERROR(10/Entries!B{r},"n/a")'] for r in (2, 3)]
    workspace.add(save_workbook(tmp_path / "Safe.xlsx", sheets, {"Entries!A1": "pebblestream:workflow-each"}))
    head = 'format = 1\n[[steps]]\npebble = "Safe"\nversion = 1\n'
    (tmp_path / "workflows/Books.toml").write_text(head + delivery(f'{database.place}\nmode = "replace"'), "utf-8")
    database.run("create table ledger (account text primary key, share double precision)")
    database.run("create index by_share on ledger (share)")
    database.run("insert into ledger values ('old', 1)")

    (tmp_path / "Entries.csv").write_text("Account,Amount\nx,4\ny,0\n", encoding="utf-8")
    assert '"n/a" in delivered row 2' in " ".join(cli(*RUN, status=1).output.split())
    assert database.run("select * from ledger") == [("old", 1)]
    (tmp_path / "Entries.csv").write_text("Account,Amount\nx,4\ny,5\n", encoding="utf-8")
    cli(*RUN)
    assert database.run("select * from ledger") == [("x", 2.5), ("y", 2)]
    assert sa.inspect(database.engine).get_pk_constraint("ledger")["constrained_columns"] == ["account"]
    assert [index["name"] for index in sa.inspect(database.engine).get_indexes("ledger")] == ["by_share"]


def test_replace_fails_where_the_table_lacks_a_column(deliver, database):
    database.run("create table ledger (account text)")
    database.run("insert into ledger values ('old')")
    assert 'no column "value"' in deliver(1, "replace", status=1)
    assert database.run("select * from ledger") == [("old",)]


@pytest.mark.parametrize("header", [LONG, "é" * 40])
def test_a_long_header_finds_its_column_again(cli, flow, database, header):
    flow(delivery(f'{database.place}\nmode = "replace"', stages=f'convert = {{ Share = "{header}" }}'))
    cli(*RUN)
    database.run(f'create index by_share on ledger ("{header}")')
    entries(1)
    cli(*RUN)
    assert database.run(f'select "{header}" from ledger') == [(10,)]
    assert len(sa.inspect(database.engine).get_indexes("ledger")) == 1


@on_postgres
def test_long_headers_that_begin_alike_are_refused(cli, flow, database):
    flow(delivery(database.place, stages=f'convert = {{ Share = "{LONG} 1", Large = "{LONG} 2" }}'))
    assert "shorter names" in " ".join(cli(*RUN, status=1).output.split())
    assert not sa.inspect(database.engine).has_table("ledger")


@pytest.mark.parametrize(
    "declared, altered, kept",
    [
        ("numeric(10,0)", 0.0435, 435),
        ("numeric(10)", 0.5, 5),
        ("numeric(10,2)", 1.005, 1.01),
        ("integer", 2.5, 3),
        ("varchar(3)", '"abc "', '"abc"'),
        ("varchar(3)", 1234, 123),
        ("date", "2026-03-01T12:00:00", "2026-03-01T00:00:00"),
    ],
)
def test_a_value_that_its_column_would_alter_fails(deliver, database, declared, altered, kept):
    database.run(f"create table ledger (account text, value {declared})")
    deliver(kept)
    assert "which would" in deliver(altered, "replace", status=1)
    stored = [str(value) for (value,) in database.run("select value from ledger")]
    assert stored == [str(kept).strip('"').removesuffix("T00:00:00")] * 2


@on_postgres
@pytest.mark.parametrize(
    "declared, altered, kept",
    [
        ("real", 1234567.89, 0.0435),
        ("timestamp(0)", "2026-03-01T12:00:00.5", "2026-03-01T12:00:01"),
        ("time", "2026-03-01T12:00:00", '"12:00:00"'),
        ("cents", 0.125, 0.12),
        ("price", 0.125, 0.12),
    ],
)
def test_postgresqls_own_types_alter_nothing(deliver, database, declared, altered, kept):
    database.run("create domain cents as numeric(10,2); create domain price as cents")
    database.run(f"create table ledger (account text, value {declared})")
    deliver(kept)
    assert "The table is as it was" in deliver(altered, status=1)
    assert [str(value) for (value,) in database.run("select value from ledger")] == [
        str(kept).strip('"').replace("T", " ")
    ] * 2


@on_postgres
@pytest.mark.parametrize(
    "declared, value, stored",
    [("numeric(10,2)", 0.1 + 0.2, "0.3"), ("integer", 0.3 / 0.1, "3"), ("numeric", 1 / 3, "0.3333333333333333")],
)
def test_digits_past_excels_fifteen_are_no_reason_to_fail(deliver, database, declared, value, stored):
    database.run(f"create table ledger (account text, value {declared})")
    deliver(value)
    assert database.run("select value from ledger") == [(Decimal(stored),)] * 2
