"""Loans and annuities: equal payments at a constant rate. Money paid out is negative."""

from __future__ import annotations

import numpy as np

from pebbleflow.functions.finance.roots import secant
from pebbleflow.functions.operators import raised
from pebbleflow.functions.parameters import Numbers, StrictNumbers, default
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, NUM, VALUE, Column, Floats, Ints, Mask

_RATE_STEPS = 300
# A rate this near to -100% is the root that every loan paid in advance has, and Excel does not count it.
_LOWEST_RATE = -1 + 1e-7


def _timing(rate: Floats, in_advance: Floats) -> Floats:
    """What a payment is worth at the end of its period."""
    return 1 + rate * (in_advance != 0)


def _accumulated(rate: Floats, periods: Floats, growth: Floats, in_advance: Floats) -> Floats:
    """What payments of 1 have grown to at the end."""
    return np.where(rate == 0, periods, _timing(rate, in_advance) * (growth - 1) / rate)


def present_value(
    rate: Floats, periods: Floats, payment: Floats, future: Floats, in_advance: Floats, growth: Floats
) -> Floats:
    return -(future + payment * _accumulated(rate, periods, growth, in_advance)) / growth + 0.0


def future_value(
    rate: Floats, periods: Floats, payment: Floats, present: Floats, in_advance: Floats, growth: Floats
) -> Floats:
    return -(present * growth + payment * _accumulated(rate, periods, growth, in_advance)) + 0.0


def _payment(rate: Floats, periods: Floats, present: Floats, future: Floats, in_advance: Floats) -> Floats:
    gain = np.expm1(periods * np.log1p(rate))
    payment = -(present + (present + future) / gain) * rate / _timing(rate, in_advance)
    return np.where(rate <= -1, np.nan, np.where(rate == 0, -(present + future) / periods, payment)) + 0.0


def _share_repaid(rate: Floats, periods: Floats, after: Floats | int, until: Floats) -> Floats:
    """The share of a loan that the payments in arrears after one period, up to another, pay off."""
    force = np.log1p(rate)
    # Written with powers below 1, which cannot overflow.
    falling = -np.abs(force)
    distance = np.where(rate > 0, periods - until, after)
    share = np.exp(falling * distance) * np.expm1(falling * (until - after)) / np.expm1(falling * periods)
    return np.where(rate == 0, (until - after) / periods, share)


def _outside_loan(rate: Floats, period: Floats, periods: Floats) -> Mask:
    return (period < 1) | (period >= periods + 1) | (rate <= -1)


@function("PV")
def pv(
    rate: Numbers,
    periods: Numbers,
    payment: Numbers,
    future: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
) -> Column:
    """The present value of equal payments and a final amount."""
    growth = raised(1 + rate, periods)
    return Column(present_value(rate, periods, payment, future, in_advance, growth)).with_error(DIV0, where=growth == 0)


@function("FV")
def fv(
    rate: Numbers,
    periods: Numbers,
    payment: Numbers,
    present: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
) -> Column:
    """The future value of equal payments and a first amount."""
    value = future_value(rate, periods, payment, present, in_advance, raised(1 + rate, periods))
    return Column(value).with_error(DIV0, where=(rate == -1) & (periods < 0))


@function("PMT")
def pmt(
    rate: Numbers,
    periods: Numbers,
    present: Numbers,
    future: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
) -> Floats:
    """The payment for each period of a loan."""
    return _payment(rate, periods, present, future, in_advance)


@function("IPMT")
def ipmt(
    rate: Numbers,
    period: Numbers,
    periods: Numbers,
    present: Numbers,
    future: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
) -> Floats:
    """The interest in one payment of a loan."""
    repaid, left = _share_repaid(rate, periods, 0, period - 1), _share_repaid(rate, periods, period - 1, periods)
    interest = (future * repaid - present * left) * rate / _timing(rate, in_advance)
    interest = np.where((period == 1) & (in_advance != 0), 0, interest) + 0.0
    return np.where(_outside_loan(rate, period, periods), np.nan, interest)


@function("PPMT")
def ppmt(
    rate: Numbers,
    period: Numbers,
    periods: Numbers,
    present: Numbers,
    future: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
) -> Floats:
    """The principal in one payment of a loan."""
    principal = -(present + future) * _share_repaid(rate, periods, period - 1, period) / _timing(rate, in_advance)
    if (before_any_interest := (period == 1) & (in_advance != 0)).any():
        principal = np.where(before_any_interest, _payment(rate, periods, present, future, in_advance), principal)
    return np.where(_outside_loan(rate, period, periods), np.nan, principal + 0.0)


@function("CUMIPMT", summary="The interest paid on a loan from one period to another.", interest=True)
@function("CUMPRINC", summary="The principal paid on a loan from one period to another.", interest=False)
def _cumulative(
    rate: StrictNumbers,
    periods: StrictNumbers,
    present: StrictNumbers,
    start: StrictNumbers,
    end: StrictNumbers,
    in_advance: StrictNumbers,
    *,
    interest: bool,
) -> Floats:
    valid = (rate > 0) & (present > 0) & (start >= 1) & (start <= end) & (end <= periods)
    valid &= (in_advance == 0) | (in_advance == 1)
    after, until = np.ceil(start) - 1, np.floor(end)
    payment = _payment(rate, periods, present, np.zeros(1), in_advance)
    before_any_interest = (after == 0) & (in_advance == 1)
    share = _share_repaid(rate, periods, after + before_any_interest, until)
    principal = payment * before_any_interest - present * share / _timing(rate, in_advance)
    return np.where(valid, payment * (until - after) - principal if interest else principal, np.nan)


@function("ISPMT")
def ispmt(rate: Numbers, period: Numbers, periods: Numbers, present: Numbers) -> Column:
    """The interest for one period of a loan whose principal is paid in equal parts."""
    return Column(present * rate * (period / periods - 1) + 0.0).with_error(DIV0, where=periods == 0)


@function("NPER")
def nper(
    rate: Numbers,
    payment: Numbers,
    present: Numbers,
    future: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
) -> Column:
    """The number of periods that a loan takes."""
    paid = payment * _timing(rate, in_advance)
    periods = np.log1p(-rate * (present + future) / (paid + present * rate)) / np.log1p(rate)
    periods = np.where(rate == 0, -(present + future) / payment, periods) + 0.0
    return Column(periods).with_error(NUM, where=rate <= -1).with_error(DIV0, where=(rate == 0) & (payment == 0))


@function("RATE")
def rate_(
    periods: Numbers,
    payment: Numbers,
    present: Numbers,
    future: Numbers = default(0.0),
    in_advance: Numbers = default(0.0),
    guess: Numbers = default(0.1),
) -> Column:
    """The interest rate for each period of a loan."""

    def final_balance(rate: Floats, lanes: Ints) -> Floats:
        count = periods[lanes]
        gain = np.where(rate > -1, np.expm1(count * np.log1p(rate)), raised(1 + rate, count) - 1)
        accumulated = np.where(rate == 0, count, _timing(rate, in_advance[lanes]) * gain / rate)
        return present[lanes] * (gain + 1) + payment[lanes] * accumulated + future[lanes]

    amounts = np.array([payment, present, future])
    solvable = (periods > 0) & (amounts.min(axis=0) < 0) & (amounts.max(axis=0) > 0)
    rates = secant(final_balance, np.where(solvable, guess, np.nan), _RATE_STEPS)
    return Column(rates).with_error(NUM, where=rates < _LOWEST_RATE).with_error(VALUE, where=guess <= -1)
