"""Why an execution failed."""

from collections.abc import Callable
from dataclasses import dataclass

from pebbleflow.ir.program import Fixed, SheetPlan
from pebbleflow.values import Mask
from pebbleflow.values.addresses import place


@dataclass(frozen=True)
class Failure:
    summary: str
    origin: str = ""
    fix: str = ""
    # The sheet, row and column of an error value, from which its origin can be traced.
    cell: tuple[int, int, int] | None = None
    # The cell in which that error began, once it is traced.
    began: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Failing:
    """Executions that fail for one reason. The words are only found for those that are reported."""

    where: Mask
    describe: Callable[[int], Failure]
    # Broken checks are all reported. Other reasons mostly follow from the first.
    is_check: bool = False


def cell_name(plan: SheetPlan, row: int, column: int) -> str:
    """A sheet named in brackets is in no workbook, so its cells go by what they stand for."""
    if not (plan.name.startswith("[") and plan.name.endswith("]")):
        return place(plan.name, row, column)
    what = f"the {plan.name.strip('[]').lower()}"
    return what if isinstance(plan.rows, Fixed) else f"{what} for row {row:,}"
