"""Damaged input gives a result or one of our own errors."""

from contextlib import suppress
from random import Random

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pebbleflow import calculate
from pebbleflow.cli import main
from pebbleflow.errors import PebbleflowError
from pebbleflow.values import CALC, NUM, REF
from tests.helpers.evaluate import evaluate, evaluate_rows
from tests.helpers.packages import package
from tests.product import mutants

# Hypothesis lowers the recursion limit, and our parser raises it again.
pytestmark = pytest.mark.filterwarnings("ignore:The recursion limit will not be reset")


def seeded(examples):
    chosen = settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: chosen(given(seed=st.integers(0, 2**32))(test))


def succeeds(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0 or result.output.strip()
    return result.exit_code == 0


@pytest.mark.parametrize("mutation", mutants.WORKBOOK_MUTATIONS)
@seeded(12)
def test_mutated_workbooks(workspace, tmp_path, mutation, seed):
    random, path = Random(seed), tmp_path / f"Model {seed}.xlsx"
    path.write_bytes(mutation(random, random.choice(sorted(mutants.SAMPLES.glob("*.xlsx"))).read_bytes()))
    if succeeds("-C", tmp_path, "add", path):
        succeeds("-C", tmp_path, "run", path.stem, "-o", tmp_path / "result.xlsx")
    else:
        assert not succeeds("check", path)
    with suppress(PebbleflowError):
        calculate(path)


def test_mutated_workflow_files(cli, samples_in, tmp_path):
    samples_in(tmp_path)
    text = (mutants.SAMPLES / "Bond Analysis.toml").read_text(encoding="utf-8")

    @seeded(30)
    def try_one(seed):
        mutant = mutants.mutated_workflow(Random(seed), text)
        (tmp_path / "workflows" / "Mutant.toml").write_text(mutant, encoding="utf-8")
        succeeds("workflow", "show", "Mutant")
        succeeds("run", "Mutant")

    try_one()


@seeded(2)
def test_every_function_takes_any_arguments_and_gives_in_a_batch_what_it_gives_alone(seed):
    random = Random(seed)
    for name in mutants.sorted_functions():
        formula, rows = mutants.random_call(random, name), mutants.random_rows(random)
        with suppress(PebbleflowError):
            evaluate_rows(formula, rows, mutants.OTHER_CELLS, array=random.random() < 0.5)


# Where A2 is 0, SEQUENCE gives a lone error beside the other executions' arrays.
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=SUM(N(SEQUENCE(A2)))", [CALC, 3]),
        ("=COLUMNS(IF(ISERROR(SEQUENCE(A2)),1,{1,2,3}))", [1, 3]),
        ("=COLUMNS(IFS(ISERROR(SEQUENCE(A2)),1,TRUE,{1,2,3}))", [1, 3]),
        ("=SUM(IFERROR(IF(A2,5,1/{0,1}),{10,20}))", [11, 5]),
        ("=MAP({1},IF(A2,#NUM!,SEQUENCE(A2)))", [CALC, NUM]),
    ],
)
def test_lone_values_beside_arrays(formula, expected):
    assert evaluate_rows(formula, [[0], [2]], array=True) == expected


@pytest.mark.parametrize("move", ["1E+308,0", "1099511627776,0", "0,0,1E+19"])
def test_an_offset_far_off_the_sheet(move):
    assert evaluate(f"=OFFSET(A1,{move})") is REF


def test_an_array_formula_outside_its_own_range(cli, tmp_path):
    (tmp_path / "Moved.xlsx").write_bytes(package('<row r="5"><c r="A5"><f t="array" ref="A3:A6">1</f></c></row>'))
    assert "S!A5: its formula is for A3:A6" in cli("check", "Moved.xlsx", status=1).output
