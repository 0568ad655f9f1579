"""Dask DataFrames in, Dask DataFrames out: nothing is computed until asked, and then as an eager run would."""

import logging
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client

from pebbleflow import PebbleflowError, RunFailed, Workspace
from tests.helpers.shop import EACH, ORDER, add_pebble, make_workflow, rows_of, write_csv
from tests.helpers.workbooks import save_workbook

ROWS = [(f"O{i}", f"C{i * 7 % 5}", ["Nut", "Bolt"][i % 2], i % 4 + 1, f"Shop {i * 7 % 5}") for i in range(23)]
ORDERS = pd.DataFrame(ROWS, columns=[*ORDER, "Branch"])
PRICES = pd.DataFrame({"Item": ["Bolt", "Nut"], "Price": [10, 1]})


def lazy(frame, partitions=4):
    return dd.from_pandas(frame, npartitions=partitions, sort=False)


def computed(result):
    return dict(zip(result, map(rows_of, dask.compute(*result.values())), strict=True))


def eager(result):
    return {name: rows_of(frame) for name, frame in result.items()}


@pytest.mark.parametrize(
    ("pebbles", "options"),
    [
        (["Price"], {"set": {"Markup": 3, "Fee": 1}, "carry": ["Branch"], "source_rows": True}),
        (["Price", "Per Customer"], {"carry": ["Branch"]}),
        (["Double", "Inverse"], {}),
        (["Instalments", "Per Customer", "Grand Total", "Chance"], {"seed": 7, "as_of": "2026-03-31"}),
        (["Instalments"], {"sum": ["Lines"], "by": ["Customer"], "also": ["mean"]}),
        (["Price", "Per Customer"], {"scenarios": {"Base": {}, "Dear": {"Markup": 2, "Prices": PRICES}}}),
    ],
)
def test_the_sheets_are_those_of_an_eager_run(workspace, pebbles, options):
    make_workflow(workspace, *pebbles)
    orders = ORDERS.assign(Quantity=ORDERS.Quantity + 1)

    result = workspace.run("Shop", {"Orders": lazy(orders)}, **options)

    expected = workspace.run("Shop", {"Orders": orders}, **options)
    assert list(result) == list(expected)
    for name, frame in zip(result, dask.compute(*result.values()), strict=True):
        pd.testing.assert_frame_equal(frame.reset_index(drop=True), expected[name])
        assert frame.dtypes.equals(result[name].dtypes)


def test_nothing_is_computed_until_asked_and_sheets_share_their_work(workspace):
    make_workflow(workspace, "Price", "Per Customer", "Grand Total")
    read = []
    orders = dd.from_map(lambda start: read.append(start) or ORDERS[start : start + 12], [0, 12], meta=ORDERS[:0])

    result = workspace.run("Shop", {"Orders": orders})
    assert (read, result["Customers"].dtypes["Total"]) == ([], "float64")
    customers, total = dask.compute(result["Customers"].Total.sum(), result["Total"].Total.max())

    assert sorted(read) == [0, 12]
    assert customers == total == sum(row[3] * {"Nut": 2, "Bolt": 5}[row[2]] for row in ROWS)


@pytest.mark.parametrize("options", [{}, {"scenarios": {"Base": {}, "Dear": {"Markup": 2}}}])
def test_a_partition_is_finished_before_many_more_are_read(workspace, options):
    add_pebble(workspace, "Price")
    unfinished, counts = set(), []

    def read(at):
        unfinished.add(f"O{at}")
        counts.append(len(unfinished))
        return ORDERS[at : at + 1]

    (sheet,) = workspace.run("Price", {"Orders": dd.from_map(read, range(8), meta=ORDERS[:0])}, **options).values()
    written = sheet.map_partitions(lambda part: unfinished.difference_update(part[ORDER[0]]) or part[:0])
    written.compute(scheduler="sync")

    assert (len(counts), unfinished) == (8, set())
    assert max(counts) <= 2


def test_a_lookup_may_be_any_kind_of_data(workspace, tmp_path):
    add_pebble(workspace, "Price")
    file = write_csv(tmp_path / "prices.csv", PRICES.values.tolist(), ["Item", "Price"])
    pairs = [(lazy(ORDERS), prices) for prices in (PRICES, lazy(PRICES, 2), file)] + [(ORDERS, lazy(PRICES))]

    for orders, prices in pairs:
        lines = workspace.run("Price", {"Orders": orders, "Prices": prices})["Lines"]

        assert lines.Amount.compute().tolist() == [row[3] * {"Nut": 1, "Bolt": 10}[row[2]] for row in ROWS]


def test_empty_partitions_and_stacked_frames(workspace):
    make_workflow(workspace, "Price", "Chance", "Per Customer")
    orders = lazy(ORDERS)

    result = workspace.run("Shop", {"Orders": [orders[orders.Order == "O22"], ORDERS[:5], orders]}, seed=1)

    assert computed(result) == eager(workspace.run("Shop", {"Orders": [ORDERS[22:], ORDERS[:5], ORDERS]}, seed=1))


@pytest.mark.parametrize(
    ("column", "value", "error", "words"),
    [
        ("Item", "Screw", RunFailed, r"(?s)row 18.*Order O17.*#N/A.*keep-going"),
        ("Quantity", "many", PebbleflowError, r'(?s)row 18.*"many".*keep-going'),
    ],
)
def test_a_bad_row_is_raised_at_compute_time_or_set_aside(workspace, column, value, error, words):
    make_workflow(workspace, "Price", "Per Customer")
    orders = ORDERS.astype(str)
    orders.loc[17, column] = value

    result = workspace.run("Shop", {"Orders": lazy(orders)})
    with pytest.raises(error, match=words):
        result["Customers"].compute()

    sheets = computed(workspace.run("Shop", {"Orders": lazy(orders)}, keep_going=True))
    assert sheets == eager(workspace.run("Shop", {"Orders": orders}, keep_going=True))
    assert [row[2] for row in sheets["Errors"]] == [18]


def test_errors_name_their_scenario(workspace):
    add_pebble(workspace, "Price")
    scenarios = {"Base": {}, "No nuts": {"Prices": PRICES[:1]}}

    errors = workspace.run("Price", lazy(ORDERS[:3], 2), scenarios=scenarios, keep_going=True)["Errors"]

    assert rows_of(errors[["Scenario", "Source row"]].compute()) == [["No nuts", 1], ["No nuts", 3]]
    with pytest.raises(RunFailed, match='Scenario "No nuts"'):
        computed(workspace.run("Price", lazy(ORDERS[:3], 2), scenarios=scenarios))


def test_a_failure_in_another_step_fails_every_sheet(workspace):
    make_workflow(workspace, "Price", "Inverse", "Per Customer")

    result = workspace.run("Shop", {"Orders": lazy(ORDERS.assign(Quantity=ORDERS.Quantity - 1))})

    with pytest.raises(RunFailed, match="#DIV/0!"):
        result["Customers"].compute()


def test_no_total_is_given_of_a_step_that_wholly_failed(workspace):
    make_workflow(workspace, "Price", "Grand Total")

    sheets = computed(workspace.run("Shop", {"Orders": lazy(ORDERS.assign(Item="Screw"))}, keep_going=True))

    assert (sheets["Total"], len(sheets["Errors"])) == ([], len(ORDERS))


@pytest.mark.parametrize(("limit", "sheet"), [(10, "Customers"), (10_000, "Inverses")])
def test_a_condition_empties_the_branch_that_it_rules_out(workspace, limit, sheet):
    make_workflow(workspace, "Price", "Per Customer", "Inverse")
    file = workspace.root / "workflows" / "Shop.toml"
    text = file.read_text(encoding="utf-8").replace('"Per Customer"\n', '"Per Customer"\nwhen = "Large"\n')
    text = text.replace('"Inverse"\n', '"Inverse"\nunless = "Large"\n')
    file.write_text(f'{text}\n[[steps]]\nname = "Large"\ncondition = "SUM(Lines[Amount])>{limit}"\n', encoding="utf-8")

    sheets = computed(workspace.run("Shop", {"Orders": lazy(ORDERS)}))

    assert sheets == {"Customers": [], "Inverses": []} | {sheet: eager(workspace.run("Shop", ORDERS))[sheet]}


def test_near_twin_keys_are_warned_of(workspace, caplog):
    add_pebble(workspace, "Per Customer")
    lines = lazy(pd.DataFrame({"Amount": [1, 2, 4], "Customer": ["Ann", "Bo", "ANN"]}), 3)

    with caplog.at_level(logging.WARNING, "pebbleflow"):
        assert computed(workspace.run("Per Customer", lines)) == {"Customers": [["Ann", 2, 5], ["Bo", 1, 2]]}

    assert '"Ann" and "ANN" differ only by case' in caplog.text


def test_dates_in_text_are_read_one_way_in_all_partitions(workspace):
    sheets = {"In": [["Day"], [pd.Timestamp("2026-01-31").to_pydatetime()]], "Out": [["Month"], ["=MONTH(In!A2)"]]}
    book = save_workbook(workspace.root / "Months.xlsx", sheets, {"In!A1": EACH})

    def months(*days):
        return workspace.run(book, {"In": lazy(pd.DataFrame({"Day": days}), 2)})["Out"].Month.compute().tolist()

    assert months("31/01/2026", "01/02/2026") == [1, 2]
    with pytest.raises(PebbleflowError, match="01/31/2026"):
        months("31/01/2026", "01/31/2026")


@pytest.mark.parametrize(
    ("inputs", "options", "words"),
    [
        ({"Orders": lazy(ORDERS.drop(columns="Item"))}, {}, "Item"),
        ({"Orders": lazy(ORDERS)}, {"output": "out.xlsx"}, "to_parquet"),
        ({"Orders": lazy(ORDERS)}, {"workers": 2}, "Dask's own"),
        ({"Orders": [lazy(ORDERS)] * 2}, {}, "count twice"),
        ({"Orders": ORDERS, "Settings": lazy(pd.DataFrame({"Name": ["Fee"], "Value": [1]}))}, {}, "compute"),
    ],
)
def test_what_cannot_work_is_refused_at_once(workspace, inputs, options, words):
    add_pebble(workspace, "Price")

    with pytest.raises(PebbleflowError, match=words):
        workspace.run("Price", inputs, **options)


def test_a_sheet_that_is_no_table_is_delayed(workspace):
    sheets = {"Lines": [["Amount"], [1], [2]], "Page": [["Monthly report"], [], ["Total", "=SUM(Lines!A:A)"]]}
    book = save_workbook(workspace.root / "Report.xlsx", sheets, {"Lines!A1": "pebblestream:workflow-all"})

    page = workspace.run(book, {"Lines": lazy(pd.DataFrame({"Amount": [3, 4, 5]}), 2)})["Page"]

    assert rows_of(page.compute())[-1] == ["Total", 12]


def test_the_example_in_the_guide(tmp_path, monkeypatch, samples_in):
    guide, names = Path(__file__).parents[3] / "docs" / "guides" / "dask.md", {}
    monkeypatch.setattr(Workspace, "init", lambda folder, samples: samples_in(tmp_path / folder))

    exec(guide.read_text(encoding="utf-8").split("```python")[1].split("```")[0], names)

    assert (names["count"], len(names["summary"])) == (100 * 5 * 2, 100)


def test_on_a_cluster(workspace):
    make_workflow(workspace, "Price", "Per Customer", "Grand Total")
    orders = ORDERS.assign(Item=ORDERS.Item.mask(ORDERS.index == 9, "Screw"))
    inputs = {"Orders": lazy(orders), "Prices": lazy(PRICES)}

    with Client(n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None):
        sheets = computed(workspace.run("Shop", inputs, keep_going=True))
        with pytest.raises(RunFailed, match="row 10"):
            workspace.run("Shop", inputs)["Total"].compute()

    assert sheets == eager(workspace.run("Shop", {"Orders": orders, "Prices": PRICES}, keep_going=True))


def test_columns_that_the_sample_leaves_empty_can_be_written_to_parquet(workspace, tmp_path):
    out = [["Flag", "Twice"], ['=IF(In!A2>2,"big","")', '=IF(In!A2<3,"",ROUND(In!A2*2,0))']]
    path = save_workbook(tmp_path / "M.xlsx", {"In": [["N"], [1]], "Out": out}, {"In!A1": EACH})

    workspace.run(path, lazy(pd.DataFrame({"N": [1, 2, 3]}), 2))["Out"].to_parquet(tmp_path / "out")

    assert rows_of(pd.read_parquet(tmp_path / "out")) == [[None, None], [None, None], ["big", 6]]
