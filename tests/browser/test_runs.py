from datetime import date

import openpyxl
from playwright.sync_api import expect

from pebbleflow import Workspace
from tests.browser.gestures import cells, choose, download, drop
from tests.helpers.workbooks import filled, save_workbook

MARKUP = "<img src=x onerror=alert(1)>"
ENDLESS_WORKER = """
import pebbleflow


@pebbleflow.worker(gives={"Prices": {"Price": float}})
def prices():
    raise pebbleflow.NotReady(30)
"""


def make_fees(server, tmp_path):
    formulas = ["=Trades!A{r}", "=Trades!B{r}/Trades!C{r}*Rates!$B$1+Rates!$B$2", "=Trades!D{r}+2"]
    sheets = {
        "Trades": [["Trade", "Amount", "Parts", "Dealt"], ["T-0", 100, 1, date(2026, 1, 5)]],
        "Rates": [["Rate", 0.02], ["Flat", 1]],
        "Fees": [["Trade", "Fee", "Due"], *filled(formulas, 2, 2)],
    }
    formats = {"Rates!B1": "0.0%", "Fees!B2": "#,##0.00", "Fees!C2": "yyyy-mm-dd"}
    workspace = Workspace(server.root)
    workspace.add(save_workbook(tmp_path / "Fee.xlsx", sheets, {"Trades!A1": "pebblestream:workflow-each"}, formats))
    workspace.workflows.create("Billing", ["Fee"])
    return workspace


def trades(path, *rows):
    path.write_text("\n".join(["Trade,Amount,Parts,Dealt", *rows, ""]), encoding="utf-8")
    return path


def append_to_workflow(server, name, text):
    with (server.root / "workflows" / f"{name}.toml").open("a", encoding="utf-8") as file:
        file.write(text)


def test_a_run_from_a_refused_file_to_its_results_and_failed_rows(page, server, tmp_path):
    make_fees(server, tmp_path)
    append_to_workflow(
        server, "Billing", '\n[[deliveries]]\nsheet = "Fees"\n[[deliveries.to]]\nfile = "sent/Fees.csv"\n'
    )
    run = page.get_by_role("button", name="Run", exact=True)
    page.goto("/#/workflows/Billing/run")
    expect(page.get_by_role("button", name="Run on the sample rows")).to_be_visible()
    expect(page.get_by_role("listitem")).to_contain_text("Amount number")
    expect(page.get_by_label("Rate").first).to_have_attribute("placeholder", "2%")

    choose(page, "Choose files", trades(tmp_path / "March.csv", "T-1,1,1,01/02/2026"))
    run.click()
    expect(page.get_by_role("alert")).to_contain_text("Choose the date order")

    page.goto("/#/runs")
    expect(cells(page, "History")).to_contain_text(["Billing", "Failed"])
    page.goto("/#/workflows/Billing/run")
    page.get_by_text("Dates and numbers", exact=True).click()
    page.get_by_label("Date order").select_option("dmy")
    drop(page, tmp_path / "March.csv")
    good = [f"T-{number},{number * 100_000},2,01/02/2026" for number in range(1, 61)]
    drop(page, trades(tmp_path / "March.csv", *good, "Bad,5,0,01/02/2026"))
    page.get_by_label("Keep going").check()
    page.get_by_label("Rate").first.fill("3")
    assert not page.get_by_label("Rate").first.evaluate("input => input.checkValidity()")
    page.get_by_label("Rate").first.fill("3%")
    run.click()

    expect(page.get_by_text("It leaves out 1 failed execution.")).to_be_visible()
    expect(cells(page, "Fees").nth(1)).to_have_text("1,501.00")
    expect(cells(page, "Fees").nth(2)).to_have_text("2026-02-03")
    page.get_by_role("button", name="Next").click()
    expect(cells(page, "Fees").first).to_have_text("T-51")
    expect(cells(page, "Deliveries")).to_contain_text(["Fees", "Fees.csv", "Skipped"])
    expect(cells(page, "Failed rows")).to_contain_text(["Trades row 62", "Fee", "#DIV/0!"])

    explained = openpyxl.load_workbook(download(page, "Explain in Excel", tmp_path))
    assert [cell.value for cell in explained["Trades"][2]][:3] == ["Bad", 5, 0]
    result = openpyxl.load_workbook(download(page, "Download workbook", tmp_path))
    assert [round(cell.value, 6) for cell in result["Fees"]["B"][1:]] == [1500 * n + 1 for n in range(1, 61)]
    assert len(download(page, "as CSV", tmp_path).read_text(encoding="utf-8").splitlines()) == 61


def test_progress_cancelling_and_the_history(page, server, tmp_path):
    page.goto("/#/runs")
    expect(page.get_by_text("Nothing has run yet")).to_be_visible()
    workspace = make_fees(server, tmp_path)
    workspace.run("Billing")
    append_to_workflow(server, "Billing", '\n[[starters]]\nkind = "schedule"\nevery = "month"\n')
    expect(cells(page, "History")).to_contain_text(["Billing", "Done", "Command line"])
    expect(cells(page, "Starters")).to_contain_text(["Billing", 'Nothing supplies the input "Trades"', "Blocked"])

    (server.root / "workers").mkdir(exist_ok=True)
    (server.root / "workers" / "prices.py").write_text(ENDLESS_WORKER, encoding="utf-8")
    workspace.workflows.create("Closing", [])
    workspace.workflows.add("Closing", worker="prices")
    page.goto("/#/workflows/Closing/run")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("[data-step=prices]")).to_have_attribute("data-state", "running")
    page.get_by_role("button", name="Cancel run").click()
    expect(page.get_by_text("The run was stopped before it finished.")).to_be_visible()

    started = server.client.post("/api/runs", json={"target": "Closing", "wait": 0.3}).json()
    page.goto("about:blank")
    server.restart()
    page.goto(server.link)
    page.get_by_role("link", name="Runs").click()
    expect(cells(page, "History")).to_contain_text(["Interrupted", "HTTP API", "Cancelled", "Run button", "Done"])
    cells(page, "History").get_by_role("link").first.click()
    expect(page.get_by_text("pebbleflow was stopped during this run.")).to_be_visible()
    assert page.url.endswith(started["id"])


def test_names_and_cells_are_shown_as_text(page, server, tmp_path):
    sheets = {
        "In": [[MARKUP, "Parts"], [MARKUP, 1]],
        MARKUP: [[MARKUP, "Share"], ["=In!A2", "=1/In!B2"]],
    }
    workspace = Workspace(server.root)
    path = save_workbook(tmp_path / "Markup.xlsx", sheets, {"In!A1": "pebblestream:workflow-each"})
    workspace.add(path, message=MARKUP)
    workspace.workflows.create("Shares", ["Markup"], description=MARKUP)
    rows = [{MARKUP: MARKUP, "Parts": parts} for parts in (4, 0)]
    order = {"target": "Shares", "inputs": {"In": rows}, "keep_going": True, "wait": True}
    run = server.client.post("/api/runs", json=order).json()
    views = {
        "library": [cells(page, "Pebbles").nth(4)],
        "library/Markup/1": [page.get_by_role("heading", level=3).last, page.get_by_role("link", name="Version 1")],
        "workflows/Shares/run": [page.get_by_role("listitem")],
        f"runs/{run['id']}": [cells(page, MARKUP).first, cells(page, "Failed rows").nth(2)],
    }
    for address, places in views.items():
        page.goto(f"/#/{address}")
        for place in places:
            expect(place).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0


def test_cells_are_shown_in_their_number_format(page):
    cases = [
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (-1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "-1,234.50"),
        (-1e-12, "#,##0.00", "0.00"),
        (0.04125, "0.000%", "4.125%"),
        (5, '0"%"', "5"),
        (42, "00000", "00042"),
        (0.1 + 0.2, "General", "0.3"),
        (2026, "General", "2026"),
        (1234567890123, "General", "1234567890123"),
        (1.5, "[h]:mm", "36:00:00"),
        (False, "General", "FALSE"),
        (None, "0.00", ""),
        ("2026-03-01T09:30:00", "yyyy-mm-dd hh:mm", "2026-03-01 09:30:00"),
    ]
    script = """async cases => {
        const { cellText } = await import("/static/format.js");
        return cases.map(([value, number_format]) => cellText(value, { type: "any", number_format }));
    }"""
    assert page.evaluate(script, [list(case) for case in cases]) == [shown for *_, shown in cases]
