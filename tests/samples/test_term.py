"""Models of one policy, run unedited over a book: our Term Portfolio, and a public model with a published answer."""

import math
import runpy

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from pebbleflow import Workspace
from pebbleflow.samples import SAMPLES
from tests.helpers.reference_workbooks import SHARED, needs

MODELS = SHARED / "real-models"


def stored_rate(age, smoker):
    return round((0.0004 + 0.00002 * math.exp(0.095 * age)) * (1.8 if smoker == "Yes" else 1), 6)


def by_hand(age, smoker, term, assured, rate=stored_rate, loading=0.35):
    """A policy's premium, present value and net cash flows."""
    alive, years = 1.0, []
    for year in range(term):
        dying = rate(age + year, smoker)
        years.append((alive, alive * (25 * 1.02**year + 150 * (year == 0)), alive * dying * assured))
        alive *= (1 - dying) * 0.95
    paying, expenses, claims = np.array(years).T
    discount = 1.04 ** -np.arange(term)
    premium = round((1 + loading) * (claims @ discount / 1.04) / (paying @ discount) + 25, 2)
    flows = paying * premium - expenses - claims
    return premium, (paying * premium - expenses - claims / 1.04) @ discount, [*flows, *[0] * (30 - term)]


def check_book(result, **assumptions):
    policies = pd.read_csv(SAMPLES / "Sample Policies.csv", index_col="Policy ID")
    values, flows = (result[name].set_index("Policy ID") for name in ("Term Policy Results", "Cash Flows"))
    assert list(values.index) == list(policies.index)
    for id, *policy in policies.itertuples():
        premium, value, net = by_hand(*policy, **assumptions)
        assert list(values.loc[id, ["Premium", "Present value"]]) == pytest.approx([premium, value])
        assert list(flows.loc[id, "Net cash flow"]) == pytest.approx(net)


def test_term_portfolio_agrees_with_plain_python(samples_in, tmp_path):
    workspace = samples_in(tmp_path)
    check_book(workspace.run("Term Portfolio"))
    table = pd.DataFrame([(age, age / 9000, age / 4000) for age in range(111)], columns=["Age", "Non-smoker", "Smoker"])
    result = workspace.run("Term Portfolio", {"Mortality": table}, set={"Summary!B12": 0.5})
    check_book(result, rate=lambda age, smoker: age / (4000 if smoker == "Yes" else 9000), loading=0.5)


def test_term_portfolio_fails_a_policy_that_outlasts_the_projection(samples_in, tmp_path):
    policies = pd.read_csv(SAMPLES / "Sample Policies.csv")[:2].assign(Term=[30, 35])
    result = samples_in(tmp_path).run("Term Portfolio", {"Term Policy Inputs": policies}, keep_going=True)
    assert list(result["Term Policy Results"]["Policy ID"]) == ["T0001"]
    assert "B27" in result["Errors"]["Error"][0]


def test_a_policy_is_explained_by_its_carried_id_with_the_cell_that_was_set(samples_in, tmp_path):
    workspace = samples_in(tmp_path)
    workspace.run("Term Portfolio", set={"Summary!B12": 0.5})
    path = workspace.explain("last", "Term Policy", tmp_path / "x.xlsx", key="t0007").path
    policy = list(pd.read_csv(SAMPLES / "Sample Policies.csv", index_col="Policy ID").loc["T0007"])
    cells = [cell.value for cell in load_workbook(path, data_only=True)["Summary"]["B"]]
    assert [*cells[4:8], cells[11]] == [*policy, 0.5]
    assert cells[22] == pytest.approx(by_hand(*policy, loading=0.5)[1])


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """The public model as a pebble, and the script beside it that has the model in numpy."""
    script, workspace = runpy.run_path(str(MODELS / "actuarial.py")), Workspace.init(tmp_path_factory.mktemp("term"))
    cells_in = script["CELLS_IN"]["term"] | {"Mortality": "mortality!B3:H106"}
    cells_out = script["CELLS_OUT"]["term"] | {"Cashflows": "prot_model!A14:B769"}
    workspace.add(MODELS / "Term.xlsx", cells_in=cells_in, cells_out=cells_out)
    return workspace, script["term_by_hand"], *script["assumptions"]()


@needs("real-models")
def test_the_public_model_gives_its_published_answer(term):
    result = term[0].run("Term", MODELS / "term_policies.csv")
    assert result["Term Results"]["pv"].sum() == pytest.approx(14_489_630.5346, abs=5e-5)


@needs("real-models")
@pytest.mark.parametrize("change", ["nothing", "loading", "mortality"])
def test_the_public_models_cash_flows_are_those_of_numpy(term, change):
    workspace, term_by_hand, mortality, discount = term
    policies = pd.read_csv(MODELS / "term_policies.csv")[:40]
    inputs, loading = {"Term Inputs": policies}, 0.8 if change == "loading" else 0.5
    if change == "mortality":
        # The ages that are looked up lie past the stored table's 103 rows.
        mortality = np.outer(np.arange(1, 201) / 20_000, np.linspace(1, 2, 6))
        table = pd.DataFrame(mortality, columns=["0", "1", "2", "3", "4", "5+"]).assign(Age=range(200))
        inputs["Mortality"] = table[::-1]
    result = workspace.run("Term", inputs, set={"prot_model!I8": loading} if change == "loading" else None)
    values, flows = term_by_hand(policies, mortality, discount, loading)
    assert list(result["Term Results"]["pv"]) == pytest.approx(list(values))
    by_month = result["Cashflows"].groupby("t")["net_cf"].sum()
    assert list(by_month) == pytest.approx([*flows, *[0] * (len(by_month) - len(flows))], abs=1e-7)
