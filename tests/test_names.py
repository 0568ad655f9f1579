"""A name matches in either Unicode form, whatever it names."""

import unicodedata

import pytest

from pebbleflow import Workspace
from tests.helpers.workbooks import filled, save_workbook

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Prämie") for form in ("NFC", "NFD"))


@pytest.mark.parametrize("kind", ["header", "sheet", "parameter", "pebble"])
@pytest.mark.parametrize(("stored", "typed"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_both_forms_of_an_accented_letter_match(tmp_path, kind, stored, typed):
    plain = {"header": "Amount", "sheet": "In", "parameter": "Rate", "pebble": "Scale"}
    ours, theirs = plain | {kind: stored}, plain | {kind: typed}
    sheets = {
        ours["sheet"]: [["ID", ours["header"]], ["a", 1], ["b", 2], ["c", 3]],
        "Settings": [[ours["parameter"], 2]],
        "Out": [
            ["ID", "Due"],
            *filled([f"='{ours['sheet']}'!A{{r}}", f"='{ours['sheet']}'!B{{r}}*Settings!$B$1"], 2, 4),
        ],
    }
    workspace = Workspace.init(tmp_path)
    workspace.add(save_workbook(tmp_path / f"{ours['pebble']}.xlsx", sheets))
    (data := tmp_path / "data.csv").write_text(f"ID,{theirs['header']}\nx,7\ny,8\n", encoding="utf-8")
    result = workspace.run(theirs["pebble"], {theirs["sheet"]: data}, set={theirs["parameter"]: 10})
    assert result["Out"]["Due"].tolist() == [70, 80]
