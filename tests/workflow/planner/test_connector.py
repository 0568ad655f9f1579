from itertools import permutations

import pytest

from pebbleflow import PebbleflowError
from tests.helpers.pebbles import enricher, files_of


def results(report):
    return [f"{step.name}/{output.name}" for step in report.steps for output in step.outputs if output.is_result]


def amounts(workspace, sheet):
    return workspace.run("Flow")[sheet]["Amount"].tolist()


def test_the_order_of_adding_does_not_matter(workspace, drop, edges):
    pebbles = [drop("A", "Raw", "Net Fees"), drop("B", "net_fees", "Taxed", hint="each"), drop("C", "Taxed", "Due", 5)]
    for order in permutations(pebbles):
        workspace.workflows.create("Flow")
        for pebble in order:
            report = workspace.workflows.add("Flow", pebble)
        assert edges(report) == {"B/net_fees": ["A/Net Fees"], "C/Taxed": ["B/Taxed"]}
        assert [step.name for step in report.steps] == pebbles
        assert amounts(workspace, "Due") == [20, 40, 60]
        workspace.workflows.delete("Flow")


def test_one_output_feeds_every_taker_and_unconnected_pebbles_stay(workspace, drop, edges):
    pebbles = [drop("A", "Raw", "Mid"), drop("B", "Mid", "Left"), drop("C", "Mid", "Right"), drop("D", "Own", "Apart")]
    report = workspace.workflows.create("Flow", pebbles)
    assert edges(report) == {"B/Mid": ["A/Mid"], "C/Mid": ["A/Mid"]}
    assert results(report) == ["B/Left", "C/Right", "D/Apart"]
    assert report.notices == []


@pytest.mark.parametrize(("first", "second"), ["XY", "YX"])
def test_steps_that_take_and_give_one_sheet_form_a_chain(workspace, drop, edges, first, second):
    drop("X", "Mid", "Fee", kind=enricher)
    drop("Y", "Mid", "Tax", kind=enricher)
    report = workspace.workflows.create("Flow", [drop("End", "Mid", "Out"), first, drop("Start", "In", "Mid"), second])
    assert edges(report) == {
        f"{first}/Mid": ["Start/Mid"],
        f"{second}/Mid": [f"{first}/Mid"],
        "End/Mid": [f"{second}/Mid"],
    }


def test_a_chain_that_is_forked_by_hand_has_two_ends(workspace, drop):
    pebbles = [
        drop("Start", "In", "Mid"),
        drop("X", "Mid", "Fee", kind=enricher),
        drop("Y", "Mid", "Tax", kind=enricher),
    ]
    workspace.workflows.create("Flow", pebbles, connect=[("Start", "Y")])
    with pytest.raises(PebbleflowError, match='More than one step gives it: "X" and "Y"'):
        workspace.workflows.add("Flow", drop("End", "Mid", "Out"))


def test_the_same_pebble_twice(workspace, drop):
    report = workspace.workflows.create("Flow", [drop("A"), "A"], connect=[("A/Out", "A 2/In")])
    assert [(step.name, step.pebble) for step in report.steps] == [("A", "A"), ("A 2", "A")]
    assert amounts(workspace, "Out") == [4, 8, 12]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"takes": "Mid", "needs": "Amounts"}, 'B/Mid: It needs the column "Amounts".*"A/Mid".*Is "Amount" meant'),
        ({"takes": "Mid", "gives": "In"}, 'cycle: "A" gives "Mid" to "B", and "B" gives "In" to "A"'),
    ],
)
def test_a_workflow_that_cannot_run_is_not_built(workspace, drop, second, message):
    drop("B", **second)
    workspace.workflows.create("Flow", drop("A", "In", "Mid"))
    before = files_of(workspace.root)
    with pytest.raises(PebbleflowError, match=f"(?s){message}"):
        workspace.workflows.add("Flow", "B")
    with pytest.raises(PebbleflowError, match=f"(?s){message}"):
        workspace.workflows.create("Other", ["A", "B"])
    assert files_of(workspace.root) == before


def test_an_input_left_to_the_run_breaks_a_cycle(workspace, drop):
    workspace.workflows.create("Flow", [drop("B", "Mid", "In"), drop("A", "In", "Mid")], inputs="A/In")
    assert amounts(workspace, "In") == [4, 8, 12]


def test_two_producers_are_picked_between_or_stacked(workspace, drop, edges):
    flows = workspace.workflows
    flows.create("Flow", [drop("A", "In", "Mid", 10), drop("C", "Mid", "Out", 1)])
    with pytest.raises(PebbleflowError, match='(?s)"A" and "B".*workflow connect "Flow" "A/Mid" "C/Mid"'):
        flows.add("Flow", drop("B", "In", "Mid", 100))
    assert results(flows.connect("Flow", "B/Mid", "C/Mid")) == ["A/Mid", "C/Out"]
    assert amounts(workspace, "Out") == [100, 200, 300]
    flows.connect("Flow", ["B", "A"], "C")
    assert amounts(workspace, "Out") == [100, 200, 300, 10, 20, 30]
    assert edges(flows.remove("Flow", "B")) == {"C/Mid": ["A/Mid"]}
    assert edges(flows.connect("Flow", [], "C")) == {}
    assert edges(flows.connect("Flow", None, "C")) == {"C/Mid": ["A/Mid"]}


def test_a_near_miss_is_suggested_until_it_is_settled(workspace, drop):
    report = workspace.workflows.create("Flow", [drop("A", "Raw", "Net Fees"), drop("B", "Net Fee", "Out")])
    assert 'workflow connect "Flow" "A/Net Fees" "B/Net Fee"' in report.notices[0]
    assert workspace.workflows.connect("Flow", [], "Net Fee").notices == []
    assert workspace.workflows.connect("Flow", "Net Fees", "Net Fee").notices == []
    assert amounts(workspace, "Out") == [4, 8, 12]


@pytest.mark.parametrize(
    ("sources", "target", "message"),
    [
        ("B/Out", "B/Mid", "cannot feed itself"),
        (["A", "A/Mid"], "B", "stacked twice"),
        ("A/Mdi", "B", 'Did you mean "Mid"'),
        ("A", "Z/Mid", 'no step "Z"'),
        ("B", "A", "cycle"),
    ],
)
def test_a_wrong_connection_changes_nothing(workspace, drop, sources, target, message):
    path = workspace.workflows.create("Flow", [drop("A", "In", "Mid"), drop("B", "Mid", "Out")]).path
    before = path.read_bytes()
    with pytest.raises(PebbleflowError, match=message):
        workspace.workflows.connect("Flow", sources, target)
    assert path.read_bytes() == before


def test_keep(workspace, drop):
    flows = workspace.workflows
    flows.create("Flow", [drop("A", "In", "Mid"), drop("B", "Mid", "Out")])
    assert results(flows.keep("Flow", "mid")) == ["A/Mid", "B/Out"]
    assert results(flows.keep("Flow", "Mid", remove=True)) == ["B/Out"]
    flows.keep("Flow", ["Mid", "A/Mid"])
    assert "Mid" not in flows.remove("Flow", "A").path.read_text(encoding="utf-8")


def test_versions_stay_pinned_until_an_upgrade(workspace, drop):
    flows = workspace.workflows
    flows.create("Flow", [drop("A", "In", "Mid"), drop("B", "Mid", "Out")])
    drop("A", "In", "Mid", 3)
    assert "version 2 exists" in workspace.plan("Flow").notices[0]
    assert amounts(workspace, "Out") == [4, 8, 12]
    assert flows.upgrade("Flow").notices == []
    assert amounts(workspace, "Out") == [6, 12, 18]
    drop("A", "In", "Mid", column="Sum")
    with pytest.raises(PebbleflowError, match='needs the column "Amount"'):
        flows.upgrade("Flow")
    assert [step.version for step in flows.upgrade("Flow", "A@1").steps] == [1, 1]
