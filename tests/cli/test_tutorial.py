"""The tutorial and the README's example, run as their pages give them."""

import re
import shlex
import shutil
from pathlib import Path

import openpyxl

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"
PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
MARCH = [("Licence", 20_000), ("Support", 4_000), ("Licence", 8_000), ("Training", 2_500), ("Support", 10_000)]


def commissions(support=5, bonus=250):
    percent = {"Licence": 10, "Support": support, "Training": 8}
    return [amount * percent[product] // 100 + (bonus if amount >= 10_000 else 0) for product, amount in MARCH]


def column(path, letter):
    return [cell.value for cell in openpyxl.load_workbook(path)["Sales"][letter][1:]]


def commands():
    """Each command's arguments, with the lines that the page shows as its answer."""
    for block in re.findall(r"(?s)```console\n(.*?)```", PAGE):
        for entry in re.split(r"(?m)^\$ pebbleflow ", block)[1:]:
            command, *shown = entry.splitlines()
            yield shlex.split(command), [line for line in shown if line.strip() not in ("", "...")]


def raise_the_rate_of_support(path):
    book = openpyxl.load_workbook(path)
    book["Rates"]["B3"] = 0.06
    book.save(path)


def test_the_commands_give_what_the_page_shows(cli, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    for arguments, shown in commands():
        if "-m" in arguments:
            raise_the_rate_of_support(tmp_path / "Commission.xlsx")
        fails_or_differs = "april.csv" in arguments or "compare" in arguments
        printed = cli(*arguments, status=int(fails_or_differs)).output.replace("\\", "/").splitlines()
        assert [line for line in printed if line in shown] == shown

    assert column(tmp_path / "output" / "Commission.xlsx", "F") == commissions()
    assert column(tmp_path / "trial.xlsx", "F") == commissions(bonus=400)
    assert column(tmp_path / "explained.xlsx", "B") == ["Licence", "Hosting"]


def test_the_figures_on_the_page_add_up():
    old, new = sum(commissions()), sum(commissions(support=6))
    assert re.search(rf"Commission .* {old:,} +{new:,}\n", PAGE)
    assert f"costs {new - old}." in PAGE
    for bonus in (250, 400):
        assert f"+ {bonus} = {commissions(bonus=bonus)[0]:,}." in PAGE


def test_the_page_quotes_the_example_files():
    assert (EXAMPLES / "march.csv").read_text(encoding="utf-8") in PAGE
    formulas = [cell.value for cell in openpyxl.load_workbook(EXAMPLES / "Commission.xlsx")["Sales"][2][3:]]
    assert re.findall(r"`(=.*?)`", PAGE) == formulas


def test_the_example_in_the_readme_runs(cli, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "docs" / "examples")
    command = re.search(r"```sh\npebbleflow (.*)", (ROOT / "README.md").read_text(encoding="utf-8"))[1]
    cli(*shlex.split(command))
    assert column(tmp_path / "output" / "Commission.xlsx", "F") == commissions()
