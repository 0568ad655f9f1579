import json

import pandas as pd
import pytest

from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import save_workbook


@pytest.fixture(autouse=True)
def links(workspace, tmp_path):
    sheets = {"In": [["N"], [2]], "Out": [["Twice", "Link"], ["=In!A2*2", '=ENCODEURL("[a] "&In!A2)']]}
    workspace.add(save_workbook(tmp_path / "Links.xlsx", sheets, {"In!A1": "pebblestream:workflow-each"}))


def test_the_profile_names_each_formula_and_adds_up(workspace):
    record = run_sized(workspace, "Links", pd.DataFrame({"N": range(20_000)}), profile=True, batch_size=5_000).record

    parts, formulas = record.profile.parts, record.profile.formulas
    assert [(f.step, f.label, f.formula, f.slow) for f in formulas if f.formula.startswith("=")] == [
        ("Links", "Link", '=ENCODEURL("[a] "&In!A2)', True),
        ("Links", "Twice", "=In!A2*2", False),
    ]
    seconds = {part.name: part.seconds for part in parts if part.seconds > 0}
    assert set(seconds) == {"Reading", "Links", "Writing"}
    assert list(seconds.values()) == sorted(seconds.values(), reverse=True)
    assert sum(formula.seconds for formula in formulas) <= seconds["Links"] + 1e-5
    assert sum(part.share for part in parts) == pytest.approx(1, abs=0.001)
    assert workspace.run_record("last").profile == record.profile


def test_the_profile_is_shown_only_when_asked_for(cli):
    assert json.loads(cli("run", "Links", "--json").stdout)["profile"] is None
    for printed in (cli("run", "Links", "--profile").stdout, cli("runs", "show", "last").stdout):
        assert 'Links: Out!B2 (Link) =ENCODEURL("[a] "&In!A2) (slow)' in " ".join(printed.split())
        assert "Reading" in printed and "Writing" in printed
