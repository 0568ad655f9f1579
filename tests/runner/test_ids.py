import pandas as pd

from tests.helpers.shop import make_workflow, rows_of, write_csv


def test_a_column_that_begins_as_distinct_texts_keeps_its_repeats_and_blanks(workspace):
    make_workflow(workspace, "Per Customer")
    names = [f"{i:05}" for i in range(1_100)]
    rows = [(name, 1) for name in [*names, "00007", "00007"]]
    path, folder = (
        write_csv(workspace.root / "Lines.csv", [*rows, ("", 5)], ["Customer", "Amount"]),
        workspace.root / "out",
    )

    workspace.run("Shop", path, output=folder, format="parquet")

    *named, blank = rows_of(pd.read_parquet(folder / "Customers.parquet"))
    assert named == [[name, 3, 3] if name == "00007" else [name, 1, 1] for name in names]
    assert blank[1:] == [1, 5]
