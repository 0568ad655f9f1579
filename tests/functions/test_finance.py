import numpy as np
import pytest

from pebbleflow.values import DIV0, NA, NUM, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

DATED = "{-10000,2750,4250,3250,2750},{39448,39508,39751,39859,39904}"


# Microsoft's documented examples, to the digits that it gives.
@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("=PV(0.08/12,240,500)", "-59777.15"),
        ("=FV(0.06/12,10,-200,-500,1)", "2581.40"),
        ("=PMT(0.08/12,10,10000)", "-1037.03"),
        ("=PMT(0.08/12,10,10000,,1)", "-1030.16"),
        ("=IPMT(0.1,3,3,8000)", "-292.45"),
        ("=PPMT(0.08,10,10,200000)", "-27598.05"),
        ("=NPER(0.01,-100,-1000,10000,1)", "59.6738657"),
        ("=RATE(48,-200,8000)*12", "0.0924"),
        ("=CUMIPMT(0.09/12,360,125000,13,24,0)", "-11135.23"),
        ("=CUMPRINC(0.09/12,360,125000,13,24,0)", "-934.1071234"),
        ("=NPV(0.1,-10000,3000,{4200,6800})", "1188.44"),
        (f"=XNPV(0.09,{DATED})", "2086.65"),
        (f"=XIRR({DATED})", "0.373362535"),
        ("=XIRR({-4000,2050.2},{41697,42069})", "-0.48096315"),
        ("=XIRR({-713.07,555.33},{43894,43907})", "-0.9991059"),
        ("=IRR({-70000,12000,15000},-0.1)", "-0.444"),
        ("=MIRR({-120000,39000,30000,21000,37000,46000},0.1,0.12)", "0.1261"),
        ("=FVSCHEDULE(1,{0.09,0.11,0.1})", "1.3309"),
        ("=EFFECT(0.0525,4)", "0.0535427"),
        ("=NOMINAL(0.053543,4)", "0.05250032"),
        ("=RRI(96,10000,11000)", "0.0009933"),
        ("=PDURATION(0.025,2000,2200)", "3.86"),
        ("=SLN(30000,7500,10)", "2250.00"),
        ("=SYD(30000,7500,10,10)", "409.09"),
        ("=DB(1000000,100000,6,1,7)", "186083.33"),
        ("=DB(1000000,100000,6,7,7)", "15845.10"),
        ("=DDB(2400,300,10,10)", "22.12"),
        ("=VDB(2400,300,3650,0,1)", "1.32"),
        ("=VDB(2400,300,120,6,18)", "396.31"),
        ("=VDB(2400,300,120,6,18,1.5)", "311.81"),
        ("=VDB(2400,300,10,0,0.875,1.5)", "315.00"),
        ("=DOLLARDE(1.02,16)", "1.125"),
        ("=DOLLARFR(1.125,32)", "1.04"),
    ],
)
def test_documented_examples(formula, shown):
    assert f"{evaluate(formula):.{len(shown.partition('.')[2])}f}" == shown


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=PV(0,3,100,2)", -302),
        ("=PV(-1,20,300)", DIV0),
        ("=PMT(0,4,100)", -25),
        ("=PMT(0.1,0,100)", NUM),
        ("=IPMT(0.1,1,3,100,0,1)", 0),
        ("=IPMT(0.1,4,3,100)", NUM),
        ("=IPMT(7,3,1000,100)", -700),
        ("=PPMT(0,2,4,100)", -25),
        ("=ISPMT(0.1,1,4,100)", -7.5),
        ("=CUMPRINC(0.1,5,100,1,5,1)", -100),
        ("=CUMIPMT(0.1,5,100,1,6,0)", NUM),
        ("=NPER(0.7,-4,12)", NUM),
        ("=RATE(10,-100,1000)", 0),
        ("=RATE(360,PMT(0.004,360,5E+9),5E+9)", 0.004),
        ("=RATE(10,100,1000)", NUM),
        ("=NPV(-1,1)", DIV0),
        ("=NPV(0.1,1,NA())", NA),
        ("=IRR({1,2})", NUM),
        ("=IRR({0,0,-100,1})", -0.99),
        ("=IRR({-100,230,-132},0.05)", 0.1),
        ("=IRR({-100,230,-132},0.3)", 0.2),
        ("=IRR({-1,2},-1)", VALUE),
        ("=MIRR({1,2},0.1,0.1)", DIV0),
        ('=XIRR({-1,"x"},{1,2})', VALUE),
        ("=XIRR({-1,2},{1,2,3})", NUM),
        ("=XNPV(0.1,{-1,2},{5,4})", NUM),
        ("=VDB(1000,0,5,3,4)", 108),
        ("=VDB(1000,0,5,3,4,2,TRUE)", 86.4),
        ("=VDB(1000,0,5,0,6)", NUM),
    ],
)
def test_edges(formula, expected):
    assert evaluate(formula) == pytest.approx(expected, abs=1e-9)


def test_irr_of_a_long_loan():
    cells = {"A1": -172545.848122807} | {f"A{row}": 787.735232517999 for row in range(2, 482)}
    assert evaluate("=IRR(A1:A481)", cells) == pytest.approx(0.003840104813, abs=1e-11)


def test_each_row_finds_its_own_rate():
    rates = np.random.default_rng(2).uniform(-0.9, 3, 25).tolist()
    rows = [(-100, 50 * (1 + rate), 50 * (1 + rate) ** 2) for rate in rates] + [(1, 2, 3)]
    assert evaluate_rows("=IRR(A2:C2)", rows) == pytest.approx([*rates, NUM], abs=1e-8)
    assert evaluate_rows("=XIRR(A2:C2,{1,366,731})", rows) == pytest.approx([*rates, NUM], abs=5e-8)


def test_npv_skips_blanks_at_each_row_s_rate():
    rows = [(0.1, 110, 121), (1, None, 8), (0, "x", None)]
    assert evaluate_rows("=NPV(A2,B2:C2)", rows) == pytest.approx([200, 4, 0])
