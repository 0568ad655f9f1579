"""Present values and rates of return of uneven cash flows."""

from __future__ import annotations

import numpy as np

from pebbleflow.functions.finance.roots import Equation, nearest_crossing, secant
from pebbleflow.functions.folding import fold, fold_packed
from pebbleflow.functions.gathering import first_errors, numbers_in, strictly_numeric, with_scalars
from pebbleflow.functions.operators import raised
from pebbleflow.functions.parameters import Array, Numbers, Range, StrictNumbers, default
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, NUM, NUMBER, VALUE, Area, Column, Floats, Grids, Ints, Mask, segments
from pebbleflow.values.calendar import LAST_SERIAL
from pebbleflow.values.coerce import error_where, first_error
from pebbleflow.values.grids import align

_SECANT_STEPS = 40
_XIRR_TOLERANCE = 1e-8
_DAYS_A_YEAR = 365


def _discounted(flows: Grids, rates: Floats) -> Floats:
    """Each cash flow, discounted by one period more than the one before it. `rates` has one for each grid."""
    amounts, longest = flows.packed.data, int(flows.sizes.max())
    if (flows.sizes == longest).all():
        distinct = rates[:1] if (rates == rates[0]).all() else rates
        growth = np.cumprod(np.broadcast_to(1 + distinct[:, None], (len(distinct), longest)), axis=1)
        return (amounts.reshape(flows.count, longest) / growth).ravel()
    return amounts / segments.running(np.multiply, np.repeat(1 + rates, flows.sizes), flows.offsets)


def _totals(terms: Floats, flows: Grids) -> Floats:
    return fold_packed(np.add, terms, flows.offsets, 0.0)


def _any(mask: Mask, flows: Grids) -> Mask:
    return segments.reduce(np.logical_or, mask, flows.offsets, False)


def _changes_sign(flows: Grids) -> Mask:
    return _any(flows.packed.data > 0, flows) & _any(flows.packed.data < 0, flows)


@function("NPV")
def npv(rate: Numbers, first: Range, *more: Range) -> Column:
    """The net present value of cash flows at the ends of equal periods."""
    flows, errors = numbers_in((first, *more))
    flows, (rates,) = with_scalars(flows, rate)
    value = Column(flows.per_lane(_totals(_discounted(flows, rates), flows)))
    return value.with_error(DIV0, where=rate == -1).with_errors(errors)


def _value_at_factor(flows: Grids, times: Floats) -> Equation:
    """The flows' present value, as a function of the discount factor for one unit of time."""
    amounts = flows.packed.data

    def present_value(factors: Floats, grids: Ints) -> Floats:
        sizes = flows.sizes[grids]
        cells = slice(None) if len(grids) == flows.count else segments.spans(flows.offsets[grids], sizes)
        terms = amounts[cells] * raised(np.repeat(factors, sizes), times[cells])
        return fold_packed(np.add, terms, segments.offsets_of(sizes), 0.0)

    return present_value


def _rates_of_return(flows: Grids, times: Floats, guesses: Floats, solvable: Mask) -> Floats:
    """For each grid, the rate at which its present value is 0; NaN if none is found."""
    present_value = _value_at_factor(flows, times)
    solvable = solvable & _changes_sign(flows) & (guesses > -1)
    factors = secant(present_value, np.where(solvable, 1 / (1 + guesses), np.nan), _SECANT_STEPS)
    rates = 1 / factors - 1
    # Flows that begin with zeros are also worth 0 at a factor of 0, which is no rate.
    if (lost := np.flatnonzero(solvable & ~(factors > 1e-6))).size:
        forces = nearest_crossing(lambda force, grids: present_value(np.exp(-force), grids), np.log1p(guesses), lost)
        rates[lost] = np.expm1(forces)
    return np.where(rates > -1, rates, np.nan)


@function("IRR")
def irr(values: Array, guess: Numbers = default(0.1)) -> Column:
    """The internal rate of return of cash flows at equal intervals."""
    flows, errors = numbers_in([values])
    flows, (guesses,) = with_scalars(flows, guess)
    periods = segments.spans(0, flows.sizes).astype(np.float64)
    rates = Column(flows.per_lane(_rates_of_return(flows, periods, guesses, np.ones(1, bool))))
    # Unlike most functions, IRR does not pass on the error that it finds.
    return rates.with_error(VALUE, where=guess <= -1 if errors is None else (guess <= -1) | (errors != 0))


@function("MIRR")
def mirr(values: Array, finance_rate: Numbers, reinvest_rate: Numbers) -> Column:
    """The rate of return of cash flows that are financed at one rate and reinvested at another."""
    flows, errors = numbers_in([values])
    flows, (finance, reinvest) = with_scalars(flows, finance_rate, reinvest_rate)
    amounts = flows.packed.data
    gains = _totals(np.where(amounts > 0, _discounted(flows, reinvest), 0), flows) * raised(1 + reinvest, flows.sizes)
    costs = _totals(np.where(amounts < 0, _discounted(flows, finance), 0), flows) * (1 + finance)
    rates = Column(raised(-gains / costs, 1 / (flows.sizes - 1)) - 1)
    rates = rates.with_error(DIV0, where=~_changes_sign(flows) | (finance == -1) | (reinvest == -1))
    return flows.per_lane(rates).with_errors(errors)


def _dated(values: Area, dates: Area, scalar: Floats) -> tuple[Grids, Floats, Floats, Ints | None]:
    """The flows, each one's years after the first, and for each grid the scalar and what is wrong with the dates."""
    flows, days = align(values.grids(), strictly_numeric(dates.grids()))
    flows, (scalars,) = with_scalars(flows, scalar)
    days, _ = with_scalars(days, scalar)
    serials = np.trunc(days.packed.data)
    elapsed = serials - serials[days.offsets[days.owners]]
    unpaired = flows.sizes != days.sizes
    bad = unpaired | _any((elapsed < 0) | (serials < 0) | (serials > LAST_SERIAL), days)
    years = np.zeros(len(flows.packed))
    years[~unpaired[flows.owners]] = elapsed[~unpaired[days.owners]] / _DAYS_A_YEAR
    return flows, years, scalars, first_error(first_errors(flows), first_errors(days), error_where(bad, NUM.value))


@function("XNPV")
def xnpv(rate: StrictNumbers, values: Array, dates: Array) -> Column:
    """The net present value of cash flows on given dates."""
    flows, years, rates, errors = _dated(values, dates, rate)
    value = Column(_totals(flows.packed.data / raised(1 + rates[flows.owners], years), flows))
    value = value.with_error(NUM, where=(rates <= 0) | _any(~flows.packed.mask(NUMBER), flows))
    return flows.per_lane(value.with_errors(errors))


def _where_halving_stops(roots: Floats, guesses: Floats) -> Floats:
    """Excel's XIRR halves an interval until it is about 1e-8 wide, and gives its middle rather than the root.

    The interval is a multiple of the guess or, for a deep loss, runs from minus the guess to -1.
    """
    deep = roots < -guesses
    origin, span = np.where(deep, -guesses, 0), np.where(deep, 1 - guesses, guesses)
    tolerance = _XIRR_TOLERANCE * (1 + np.where(deep, 1, 2) * np.abs(roots))
    width = span / np.exp2(np.ceil(np.log2(span / tolerance)))
    # A root on a boundary belongs to the interval below it; but 0, to the one above.
    positions = (roots - origin) / width
    middles = origin + (np.where(np.abs(positions) < 1e-5, 1, np.ceil(positions - 1e-5)) - 0.5) * width
    return np.where((guesses > 0) & (middles > -1), middles, roots)


@function("XIRR")
def xirr(values: Array, dates: Array, guess: StrictNumbers = default(0.1)) -> Column:
    """The yearly internal rate of return of cash flows on given dates."""
    flows, years, guesses, errors = _dated(strictly_numeric(values.grids()), dates, guess)
    rates = _rates_of_return(flows, years, guesses, np.ones(1, bool) if errors is None else errors == 0)
    return flows.per_lane(Column(_where_halving_stops(rates, guesses)).with_errors(errors))


@function("FVSCHEDULE")
def fvschedule(principal: StrictNumbers, schedule: Array) -> Column:
    """What an amount grows to under a series of interest rates."""
    rates, errors = numbers_in([strictly_numeric(schedule.grids())])
    growth = Grids(Column(1 + rates.cells.data), rates.starts, rates.heights, rates.widths)
    return Column(principal * rates.per_lane(fold(np.multiply, growth, 1.0))).with_errors(errors)
