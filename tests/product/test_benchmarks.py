"""The benchmarks catch a wrong answer. Nothing here depends on a time."""

from dataclasses import replace
from datetime import date

import pyarrow as pa
import pytest

from benchmarks import peers, report
from benchmarks.cases import Case
from benchmarks.checking import check
from benchmarks.engines import Formualizer
from benchmarks.jobs import BONDS, QUOTE
from benchmarks.product import Product
from benchmarks.suite import Speed, Target
from benchmarks.timing import Failed, Timing

RIGHT = {"ID": ["a", "b"], "Due": [date(2026, 1, 1), date(2026, 1, 2)], "Sum": [1000.0, 2000.0]}


def a_cent_out(rows):
    answer = QUOTE.answer(rows)
    answer[7]["Premium"] += 0.01
    return answer


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    return Product(tmp_path_factory.mktemp("product"))


def test_a_run_is_held_to_its_answer(product, tmp_path):
    product.run(Case(replace(BONDS, rows=20), 50, tmp_path), repeats=1)  # 50 rows repeat the first 20
    with pytest.raises(Failed, match="Wrong values in Premium: 1. Row 9 is"):
        product.run(Case(replace(QUOTE, answer=a_cent_out), 20, tmp_path), repeats=1)


def test_the_server_is_held_to_its_answers(product, tmp_path):
    with pytest.raises(Failed, match="Wrong values in Premium: 1. Row 9 is"):
        product.serve(Case(replace(QUOTE, answer=a_cent_out), 10, tmp_path))


def test_writing_some_figures_keeps_the_others(tmp_path):
    def figures(name, seconds):
        return [Speed(name, "pebbleflow", 10, Timing(seconds, 0))], [Target(name, seconds, " s", "under", 5, "")]

    part, whole = tmp_path / "part" / "page.md", tmp_path / "whole" / "page.md"
    for page in (part, whole):
        page.parent.mkdir()
        page.write_text(f"Above\n{report.START}{report.END}\nBelow", encoding="utf-8")
    for page, seconds in ((part, 9), (whole, 4)):
        report.write(page, *map(list.__add__, figures("quote", seconds), figures("bonds", 2)), [])
    report.write(part, *figures("quote", 4), ["quote"])

    assert part.read_bytes() == whole.read_bytes() and b"4.000 s" in part.read_bytes()
    assert part.with_suffix(".svg").read_bytes() == whole.with_suffix(".svg").read_bytes()


def test_wrong_values_from_another_engine_are_counted():
    assert peers.measure(Formualizer, replace(QUOTE, answer=a_cent_out), 20)["wrong"] == 1


@pytest.mark.parametrize(
    "change",
    [
        {"ID": ["a", "B"]},
        {"ID": ["a", None]},
        {"Due": [date(2026, 1, 1), date(2026, 1, 3)]},
        {"Sum": [1000.0, 2000.001]},
        {"Sum": [1000.0, None]},
        {"Sum": ["1000", "2000"]},
        {"Extra": [1, 2]},
        {name: values[:1] for name, values in RIGHT.items()},
    ],
)
def test_each_kind_of_difference_is_caught(change):
    check(pa.table(RIGHT), pa.table(RIGHT))
    with pytest.raises(Failed):
        check(pa.table(RIGHT | change), pa.table(RIGHT))
