import pytest

from tests.helpers.workbooks import save_workbook


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def bind(workspace, tmp_path, write):
    """Writes the workflow "Books", of some pebbles with these lines under [inputs]."""
    each = {
        "Entries": [["Code", "Day", "Amount"], ["007", 46_000, 5]],
        "Shares": [["Code", "Day", "Share"], ["=Entries!A2", "=Entries!B2", "=60/Entries!C2"]],
    }
    dates = {"Entries!B2": "yyyy-mm-dd", "Shares!B2": "yyyy-mm-dd"}
    save_workbook(tmp_path / "library/Each.xlsx", each, {"Entries!A1": "pebblestream:workflow-each"}, dates)
    group = {
        "Entries": [["Code", "File", "Amount"], ["007", "a", 5], ["008", "a", 6]],
        "Totals": [["File", "Total"], ["=Entries!B2", "=SUM(Entries!C:C)"]],
    }
    save_workbook(tmp_path / "library/Group.xlsx", group, {"Entries!B1": "pebblestream:workflow-group"})
    other = {"Fees": [["Fee"], [1], [2]], "Doubled": [["Twice"], ["=2*Fees!A2"], ["=2*Fees!A3"]]}
    save_workbook(tmp_path / "library/Other.xlsx", other)

    def bind(lines, *pebbles):
        steps = "".join(f'[[steps]]\npebble = "{pebble}"\nversion = 1\n' for pebble in pebbles or ["Each"])
        write("workflows/Books.toml", f"format = 1\n{steps}[inputs]\n{lines}\n")

    return bind
