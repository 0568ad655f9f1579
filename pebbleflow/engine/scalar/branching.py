"""Branches, logic, and tests of a value's kind."""

from collections.abc import Callable
from typing import Any

from pebbleflow.engine.scalar.operands import Kernel, NeedsArrays, Operand, Runner, Site
from pebbleflow.formula.tree import Op
from pebbleflow.values import DIV0, NA, VALUE, CellError, Scalar


def _truth(value: Scalar) -> bool | CellError:
    if isinstance(value, str):
        return {"TRUE": True, "FALSE": False}.get(value.upper(), VALUE) if value.isascii() else VALUE
    return value if isinstance(value, CellError) else bool(value)


def _or_zero(operand: Operand) -> Runner:
    return (lambda row: 0.0) if operand.is_omitted else operand.run


def _if(site: Site) -> Runner:
    condition, then = site.operands[0].run, _or_zero(site.operands[1])
    otherwise = _or_zero(site.operands[2]) if len(site.operands) > 2 else lambda row: False

    def run(row: int) -> Scalar:
        if type(truth := condition(row)) is not bool and isinstance(truth := _truth(truth), CellError):
            return truth
        return then(row) if truth else otherwise(row)

    return run


def _ifs(site: Site) -> Runner:
    pairs = [(test.run, _or_zero(then)) for test, then in zip(site.operands[::2], site.operands[1::2], strict=True)]

    def run(row: int) -> Scalar:
        for condition, then in pairs:
            if type(truth := condition(row)) is not bool and isinstance(truth := _truth(truth), CellError):
                return truth
            if truth:
                return then(row)
        return NA

    return run


def _choose(site: Site) -> Runner:
    index, branches = site.operands[0].run, [_or_zero(operand) for operand in site.operands[1:]]

    def run(row: int) -> Scalar:
        if type(position := index(row)) is CellError:
            return position
        if type(position) is str:
            raise NeedsArrays
        return branches[int(position) - 1](row) if 1 <= (position or 0) < len(branches) + 1 else VALUE

    return run


def _unless(caught: Callable[[Scalar], bool]) -> Kernel:
    def kernel(site: Site) -> Runner:
        value, fallback = _or_zero(site.operands[0]), site.operands[1].run
        return lambda row: fallback(row) if type(found := value(row)) is CellError and caught(found) else found

    return kernel


def _n(site: Site) -> Runner:
    value, span = site.operands[0].run, site.operands[0].span
    if span and site.operands[0].is_single:
        cells, offset = span.columns[0], span.top.number
        return lambda row: a if type(a := cells[row + offset]) is float or type(a) is CellError else float(a is True)
    return lambda row: a if type(a := value(row)) is float or type(a) is CellError else float(a is True)


def _of_any_value(test: Callable[[Any], Scalar]) -> Kernel:
    def kernel(site: Site) -> Runner:
        value = site.operands[0].run
        return lambda row: test(value(row))

    return kernel


def _all_or_any(decide: Callable[[Any], bool]) -> Kernel:
    def kernel(site: Site) -> Runner:
        runners = site.runners
        if len(runners) < len(site.operands):
            return site.without_kernel()

        def run(row: int) -> Scalar:
            values = [runner(row) for runner in runners]
            for value in values:
                if type(value) is CellError:
                    return value
                if value is None or type(value) is str:
                    return site.by_arrays(*values)
            return decide(values)

        return run

    return kernel


KERNELS: dict[str, Kernel] = {
    "IF": _if,
    "IFS": _ifs,
    "CHOOSE": _choose,
    "IFERROR": _unless(lambda error: True),
    "IFNA": _unless(lambda error: error is NA),
    Op.UNLESS_DIV0: _unless(lambda error: error is DIV0),
    "N": _n,
    "AND": _all_or_any(all),
    "OR": _all_or_any(any),
    "NOT": _of_any_value(lambda value: truth if isinstance(truth := _truth(value), CellError) else not truth),
    "ISBLANK": _of_any_value(lambda value: value is None),
    "ISNUMBER": _of_any_value(lambda value: type(value) is float),
    "ISTEXT": _of_any_value(lambda value: type(value) is str),
    "ISNONTEXT": _of_any_value(lambda value: type(value) is not str),
    "ISLOGICAL": _of_any_value(lambda value: type(value) is bool),
    "ISERROR": _of_any_value(lambda value: type(value) is CellError),
    "ISERR": _of_any_value(lambda value: type(value) is CellError and value is not NA),
    "ISNA": _of_any_value(lambda value: value is NA),
}
