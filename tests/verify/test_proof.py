import json
from zipfile import ZipFile

import pytest

from pebbleflow.errors import PebbleflowError
from tests.helpers.pebbles import scaler
from tests.helpers.saved_values import save_calculated

ITERATE = 'iterate="1" iterateDelta="0.001"'
FLOWS = {"A1": -100, "A2": 110}


def fees(path, middle=4, last=5, settings="", aside=None):
    sheets = {
        "In": {"A1": "Amount", "A2": 1, "A3": 2},
        "Work": {"A1": "Twice", "A2": ("=In!A2*2", 2), "A3": ("=In!A3*2", middle)},
        "Out": {"A1": "Fee", "A2": ("=Work!A2+1", 3), "A3": ("=Work!A3+1", last)},
    }
    if aside:
        sheets["Work"] |= {"B1": "Aside", "B2": (aside.format(2), 7), "B3": (aside.format(3), 7)}
    return save_calculated(path, sheets, settings=settings)


def proof_of(workspace, cells, settings=""):
    path = save_calculated(workspace.root / "M.xlsx", {"M": cells}, {"M!Z1": "pebblestream:out"}, settings)
    return workspace.check(path, accept_differences=True).proof


def test_a_sound_workbook_is_proven_on_every_way_in(cli, workspace, tmp_path):
    fees(tmp_path / "Fees.xlsx")
    for command in (["check", "Fees.xlsx"], ["add", "Fees.xlsx"], ["pebble", "show", "Fees"]):
        assert "4 of 4 cells match Excel" in cli(*command).stdout
    fees(tmp_path / "library" / "Dropped.xlsx")
    assert "4 of 4 cells match Excel" in cli("pebble", "list").stderr
    assert "no saved values" in cli("add", scaler(tmp_path / "Bare.xlsx")).stdout


@pytest.mark.parametrize(
    ("cells", "note", "said"),
    [
        ({"A1": 1, "B2": ("=A1*2", 2)}, "out", "1 of 1 cells match Excel"),
        ({"A1": 1, "B2": ("=A1*2", 2)}, "ignore", "the pebble has no output"),
        ({"A1": 1, "B2": ("=A1*2", 2), "C3": ("=A1*3", 9)}, "ignore", "the pebble has no output"),
        ({"A1": 1, "B2": ("=A1*2", 2), "C3": ("=TODAY()", 9)}, "out", '"M" could not be compared'),
        ({"A1": 1, "B2": ("=A1*2", 2), "C3": ("=A1*3", 9)}, "out", "1 of 2 cells have the values"),
    ],
)
def test_only_compared_outputs_are_said_to_match(cli, workspace, tmp_path, cells, note, said):
    save_calculated(tmp_path / "M.xlsx", {"M": cells}, {"M!Z1": f"pebblestream:{note}"})
    matches = "match Excel" in said
    for command in (["add", "M.xlsx", "--accept-differences"], ["pebble", "show", "M"]):
        printed = " ".join(cli(*command).stdout.split())
        assert said in printed
        assert ("match Excel" in printed) is matches
    assert workspace.pebbles()[0].matches_excel is workspace.pebble("M").matches_excel is matches


@pytest.mark.parametrize(
    ("proof", "outputs", "matches"),
    [
        (["4 of 4 cells match Excel."], ["Out"], True),
        (["4 of 4 cells match Excel."], [], False),
        (["720 of 2,162 cells match Excel."], [], False),
        (["4 of 4 cells match Excel.", "Left out: 2 cells with no saved value."], ["Out"], False),
    ],
)
def test_a_proof_stored_only_as_words_claims_no_more_than_they_show(workspace, tmp_path, proof, outputs, matches):
    workspace.add(fees(tmp_path / "Fees.xlsx"))
    path = tmp_path / "library/versions/fees/1/manifest.json"
    stored = json.loads(path.read_bytes()) | {"proof": proof, "outputs": outputs}
    del stored["matches_excel"]
    path.write_text(json.dumps(stored))
    report = workspace.pebble("Fees")
    assert report.matches_excel is ("match Excel" in report.proof[0]) is matches


def test_a_difference_is_refused_where_it_begins_until_it_is_accepted(cli, workspace, tmp_path):
    fees(tmp_path / "Fees.xlsx", 40, 41)
    for command in ("check", "add", "run"):
        said = cli(command, "Fees.xlsx", status=1).stderr
        assert "2 of 4 cells" in said
        assert "Work!A3  =In!A3*2  Excel has 40, pebbleflow gets 4" in said
        assert "Out!A3" not in said
    assert workspace.pebbles() == []
    cli("add", "Fees.xlsx", "--accept-differences")
    assert json.loads((tmp_path / "library/versions/fees/1/manifest.json").read_bytes())["accepted_differences"]
    assert "were accepted" in cli("pebble", "show", "Fees").stdout
    assert "Unchanged" in cli("add", "Fees.xlsx").stdout
    mended = workspace.add(fees(tmp_path / "Fees.xlsx"))
    assert (mended.version, mended.accepted_differences) == (2, False)


def test_a_dropped_workbook_that_differs_is_not_added(workspace, notices):
    fees(workspace.root / "library" / "Fees.xlsx", 40, 41)
    assert workspace.pebbles() == []
    assert "Work!A3" in notices[0]
    with pytest.raises(PebbleflowError, match="Work!A3"):
        workspace.run("Fees")


@pytest.mark.parametrize(
    ("aside", "said"),
    [
        ("=In!A{}*3", "no output depends on them"),
        ("=MYMACRO(In!A{})", "2 cells that cannot be calculated"),
        ("=In!A{}*RAND()", "2 cells with a volatile value"),
    ],
)
def test_what_no_output_needs_is_only_reported(cli, tmp_path, aside, said):
    assert said in cli("check", fees(tmp_path / "Fees.xlsx", aside=aside)).stdout


def test_manual_calculation_is_named_as_the_cause(cli, tmp_path):
    settings = 'calcMode="manual"'
    assert "manual calculation" in cli("check", fees(tmp_path / "Fees.xlsx", 40, 41, settings), status=1).stderr
    cli("check", fees(tmp_path / "Fees.xlsx", settings=settings))


@pytest.mark.parametrize(
    ("cells", "settings", "differing"),
    [
        ({"A1": ("=1/3", 0.333333333333333)}, "", 0),
        ({"A1": 25e9, "A2": ("=A1*2", 50e9 + 0.01)}, "", 1),
        ({"A1": 1e-12, "A2": ("=A1*2", 3e-12)}, "", 1),
        ({"A1": 1e6, "A2": ("=A1-1000000", 2e-9), "A3": ("=A2*0.5", 1e-9)}, "", 0),
        ({"A1": 1e9, "A2": 4e9, "A3": ("=A1/A2", 0.250001)}, "", 1),
        ({"A1": ("=1=1", 1), "A2": ('="a"', "A")}, "", 2),
        (FLOWS | {"B1": ("=IRR(A1:A2)", 0.10000008), "B2": ("=B1*1000000", 100000.08)}, "", 0),
        (FLOWS | {"B1": ("=IRR(A1:A2)", 0.1), "B2": ("=B1*1000000", 100000.01)}, "", 1),
        (FLOWS | {"B1": ("=IRR(A1:A2)", 0.10001)}, "", 1),
        ({"A1": ("=100+A2/2", 199.9993), "A2": ("=A1", 199.9993), "A3": ("=A2*3", 599.9979)}, ITERATE, 0),
        ({"A1": ("=100+A2/2", 199), "A2": ("=A1", 199)}, ITERATE, 2),
    ],
)
def test_noise_passes_and_real_differences_do_not(workspace, cells, settings, differing):
    proof = proof_of(workspace, cells, settings)
    assert proof.compared == sum(isinstance(cell, tuple) for cell in cells.values())
    assert proof.compared - proof.matching == differing


def test_volatile_cells_are_left_out_one_by_one(workspace):
    cells = {"A1": 1, "A2": 2, "A3": ("=TODAY()", 40000), "A4": 4, "D1": 2}
    cells |= {f"B{row}": (f"=A{row}*2", saved) for row, saved in enumerate([2, 4, 80000, 9], 1)}
    cells |= {"C1": ("=OFFSET(A1,D1,0)", 40000), "C2": ("=OFFSET(A1,D1-1,0)", 2)}
    proof = proof_of(workspace, cells)
    assert (proof.volatile, proof.compared, proof.matching) == (3, 4, 3)
    assert [difference.cell for difference in proof.differences] == ["M!B4"]


def test_a_circle_that_shows_only_when_calculated_is_refused(workspace):
    with pytest.raises(PebbleflowError, match="Circular reference"):
        proof_of(workspace, {"A1": 1, "B1": ("=IF(A1=1,C2,0)", 0), "C2": ("=IF(A1=1,B1+1,0)", 0)})


TYPED = {"A1": "Rate", "B3": 2}


@pytest.mark.parametrize(
    ("model", "has_pivot", "said"),
    [
        ({"B2": ("=Typed!B3*2", 4)}, False, "1 of 1 cells match Excel."),
        ({"B2": ("=Typed!B3*2", 4), "C4": ("=TODAY()", 9)}, False, 'since "M" could not be compared in full.'),
        ({"B2": ("=Typed!B3*2", 4)}, True, 'the PivotTable on "Typed" is not refreshed.'),
    ],
)
def test_an_output_of_typed_values_needs_no_proof(cli, tmp_path, model, has_pivot, said):
    notes = {"M!Z1": "pebblestream:out", "Typed!Z1": "pebblestream:out"}
    save_calculated(tmp_path / "M.xlsx", {"M": model, "Typed": TYPED}, notes)
    if has_pivot:
        with ZipFile(tmp_path / "M.xlsx") as old:
            parts = {name: old.read(name).decode() for name in old.namelist()}
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/pivotTable"
        link = f'<Relationship Id="p" Type="{kind}" Target="../pivotTables/pivotTable1.xml"/></Relationships>'
        links = "xl/worksheets/_rels/sheet2.xml.rels"
        parts[links] = parts[links].replace("</Relationships>", link)
        parts["xl/pivotTables/pivotTable1.xml"] = "<pivotTableDefinition/>"
        with ZipFile(tmp_path / "M.xlsx", "w") as new:
            for name, text in parts.items():
                new.writestr(name, text)
    cli("init")
    assert said in " ".join(cli("add", "M.xlsx").stdout.split())


def test_typed_values_alone_prove_nothing(workspace, tmp_path):
    sheets = {"M": {"B2": ("=Typed!B3*2", 4)}, "Typed": TYPED}
    proof = workspace.check(save_calculated(tmp_path / "M.xlsx", sheets), cells_out={"Rate": "Typed!B3"}).proof
    assert not proof.matches_excel and "no output has a formula" in proof.lines()[0]


def test_an_output_that_a_transform_makes_is_not_proven(workspace, tmp_path):
    sheets = {
        "In": {"A1": "Amount", "A2": 2, "A3": 1},
        "Twice": {"A1": "Twice", "A2": ("=In!A2*2", 4), "A3": ("=In!A3*2", 2)},
        "Sorted": {"A1": "Amount", "A2": 1, "A3": 2},
    }
    notes = {"Sorted!A1": 'pebblestream:from("In")\npebblestream:sort("Amount")'}
    proof = workspace.check(save_calculated(tmp_path / "M.xlsx", sheets, notes)).proof
    assert not proof.matches_excel and 'no formula to compare in "Sorted"' in proof.lines()[0]
