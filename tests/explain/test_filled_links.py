import pebbleflow
from tests.product.test_links import save_linked, save_other


def test_a_link_is_filled_down_with_the_data(workspace, tmp_path):
    workspace.add(save_linked(tmp_path / "P.xlsx", "=Sales!B{r}*'[1]FX rates'!B{p}"))
    (tmp_path / "Sales.csv").write_text("Currency,Amount\nEUR,1\nGBP,2\nEUR,3\n")
    workspace.run("P", [tmp_path / "Sales.csv", save_other(tmp_path / "Year End.xlsx")])
    written = pebbleflow.calculate(workspace.explain("last", "P", tmp_path / "why.xlsx").path)["Out"]
    assert [written[f"B{row}"] for row in (2, 3, 4)] == [1 * 30, 2 * 20, 3 * 7]
