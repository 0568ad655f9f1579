"""What analysts write, as functions from a number of rows to a workbook's sheets.

`Data` is the sheet that is supplied, and `Out` the one that is compared. An idiom is PLAIN if it has one reading, so
that it must give the right answer. A DOUBTFUL one may be refused instead.
"""

from openpyxl.utils import get_column_letter as letter

PLAIN, DOUBTFUL = {}, {}
AMOUNTS = [100, 250, 40, 900, 75, 310, 20, 555, 60]
REPS = ["Ann", "Bob", "Cy"]
RATES = [["Rep", "Rate"], ["Ann", 0.1], ["Bob", 0.2], ["Cy", 0.3]]
BANDS = [["From", "Rate"], [0, 0.01], [100, 0.02], [500, 0.05]]

# Columns of a result with a row for each row of data. {r} is the row, {p} the one above, {last} the data's last,
# {back} two rows up but not above the data, and {own} the column itself. A pair is the first row, then the others.
COLUMNS = {
    "share_of_total": "=Data!C{r}/SUM(Data!$C$2:$C${last})",
    "share_of_whole_column": "=Data!C{r}/SUM(Data!C:C)",
    "running_total": "=SUM(Data!$C$2:C{r})",
    "running_balance": ("=Data!C{r}", "={own}{p}+Data!C{r}"),
    "running_balance_over_header": "=N({own}{p})+Data!C{r}",
    "remaining": "=SUM(Data!C{r}:C${last})",
    "running_total_by_rep": "=SUMIF(Data!$B$2:B{r},Data!B{r},Data!$C$2:C{r})",
    "occurrence": "=COUNTIF(Data!B$2:B{r},Data!B{r})",
    "drawdown": "=Data!C{r}/MAX(Data!C$2:C{r})-1",
    "lag": (0, "=Data!C{r}-Data!C{p}"),
    "lag_with_iferror": "=IFERROR(Data!C{r}/Data!C{p}-1,0)",
    "index_on_first": "=Data!C{r}/Data!$C$2",
    "smoothing": ("=Data!C{r}", "=0.3*Data!C{r}+0.7*{own}{p}"),
    "rolling_sum": "=SUM(Data!C{back}:C{r})",
    "window_by_offset": "=AVERAGE(OFFSET(Data!C{r},-MIN(2,ROW()-2),0,MIN(3,ROW()-1)))",
    "window_by_index": "=SUM(INDEX(Data!C:C,MAX(2,ROW()-2)):Data!C{r})",
    "rank": "=RANK(Data!C{r},Data!$C$2:$C${last})",
    "z_score": "=(Data!C{r}-AVERAGE(Data!$C$2:$C$999))/STDEV(Data!$C$2:$C$999)",
    "share_of_rep": "=Data!C{r}/SUMIFS(Data!$C$2:$C${last},Data!$B$2:$B${last},Data!B{r})",
    "exact_lookup": "=Data!C{r}*VLOOKUP(Data!B{r},Rates!$A$2:$B$4,2,FALSE)",
    "band_lookup": "=Data!C{r}*LOOKUP(Data!C{r},Bands!$A$2:$A$4,Bands!$B$2:$B$4)",
    "index_match": "=INDEX(Rates!B:B,MATCH(Data!B{r},Rates!A:A,0))",
    "first_of_rep": "=VLOOKUP(Data!B{r},Data!$B$2:$C${last},2,FALSE)",
    "discounted": "=Data!C{r}/1.05^(ROW()-1)",
    "counter": (1, "={own}{p}+1"),
    "constant_formula": "=1/1.25",
}
# Figures of a result with one row.
FIGURES = {
    "total": "=SUM(Data!C2:C{last})",
    "generous_total": "=SUM(Data!C2:C500)",
    "count": "=COUNTA(Data!A:A)-1",
    "total_of_rep": '=SUMIF(Data!B2:B{last},"Ann",Data!C2:C{last})',
    "weighted": '=SUMPRODUCT((Data!B2:B{last}="Bob")*Data!C2:C{last})',
    "distinct": "=SUMPRODUCT(1/COUNTIF(Data!B2:B{last},Data!B2:B{last}))",
    "median": "=MEDIAN(Data!$C$2:$C${last})",
    "present_value": "=NPV(0.05,Data!C2:C{last})",
    "latest": "=INDEX(Data!C:C,COUNTA(Data!A:A))",
    "latest_by_lookup": "=LOOKUP(9.9E+307,Data!C:C)",
    "best": "=INDEX(Data!A2:A{last},MATCH(MAX(Data!C2:C{last}),Data!C2:C{last},0))",
    "top_two": "=LARGE(Data!C2:C{last},1)+LARGE(Data!C2:C{last},2)",
    "total_by_offset": "=SUM(OFFSET(Data!$C$2,0,0,COUNT(Data!$C:$C),1))",
    "total_with_header": "=SUM(Data!C1:C{last})",
}
DOUBTFUL_COLUMNS = {
    "lead": "=N(Data!C{next})-Data!C{r}",
    "window_ahead": "=SUM(Data!C{r}:C{after_next})",
    "centred_window": "=AVERAGE(Data!C{p}:C{next})",
    "share_of_last": "=Data!C{r}/Data!$C${last}",
    "reversed": "=INDEX(Data!$C$2:$C${last},ROWS(Data!C{r}:C${last}))",
    "next_of_rep": "=IFERROR(VLOOKUP(Data!B{r},Data!B{next}:C$999,2,FALSE),0)",
    "sorted": "=LARGE(Data!$C$2:$C${last},ROW()-1)",
    "share_of_all_but_first": "=Data!C{r}/SUM(Data!$C$3:$C${last})",
}
DOUBTFUL_FIGURES = {
    "last_cell": "=Data!C{last}",
    "last_three": "=SUM(Data!C{third_last}:C{last})",
    "first_three": "=SUM(Data!C2:C4)",
    "outlay_and_present_value": "=Data!C2+NPV(0.05,Data!C3:C{last})",
    "lag_correlation": "=CORREL(Data!C3:C{last},Data!C2:C{second_last})",
    "growth_rate": "=(Data!C{last}/Data!C2)^(1/(ROWS(Data!C2:C{last})-1))",
    "all_but_last": "=SUM(Data!C2:C{second_last})",
    "last_change": "=Data!C{last}-Data!C{second_last}",
    "total_by_indirect": '=SUM(INDIRECT("Data!C2:C{last}"))',
}


def data(n, **more):
    """`more` gives further columns, each as a function of the row's index."""
    records = ([f"D{i + 1}", REPS[i % 3], AMOUNTS[i % 9] + i, *(make(i) for make in more.values())] for i in range(n))
    return [["ID", "Rep", "Amount", *more], *records]


def rows(n):
    return range(2, n + 2)


def written(formula, n, r=2, own="B"):
    if isinstance(formula, tuple):
        formula = formula[r > 2]
    near = {"r": r, "p": r - 1, "back": max(2, r - 2), "next": r + 1, "after_next": r + 2, "own": own}
    ends = {"last": n + 1, "second_last": n, "third_last": n - 1}
    return formula.format(**near, **ends) if isinstance(formula, str) else formula


def table(formulas, n, length=None):
    lines = ([written(f, n, r, letter(c)) for c, f in enumerate(formulas, 1)] for r in rows(length or n))
    return [[f"Result {c}" for c, _ in enumerate(formulas, 1)], *lines]


def with_lookups(sheets):
    text = str(sheets)
    return sheets | {name: lines for name, lines in (("Rates", RATES), ("Bands", BANDS)) if f"{name}!" in text}


def by_row(*formulas):
    return lambda n: with_lookups({"Data": data(n), "Out": table(["=Data!A{r}", *formulas], n)})


def in_one_row(*formulas):
    return lambda n: {"Data": data(n), "Out": table(formulas, n, 1)}


def through_working_sheet(column, *formulas):
    """The formulas read a calculated column, in place of the amounts."""

    def sheets(n):
        moved = [str(formula).replace("Data!", "Calc!") for formula in formulas]
        calc = table(["=Data!A{r}", "=Data!B{r}", column], n)
        return with_lookups({"Data": data(n), "Calc": calc, "Out": table(moved, n, 1)})

    return sheets


PLAIN |= {name: by_row(formula) for name, formula in COLUMNS.items()}
PLAIN |= {name: in_one_row(formula) for name, formula in FIGURES.items()}
DOUBTFUL |= {name: by_row(formula) for name, formula in DOUBTFUL_COLUMNS.items()}
DOUBTFUL |= {name: in_one_row(formula) for name, formula in DOUBTFUL_FIGURES.items()}
# The sizes of the sample and of the data, for the idioms that show only at certain sizes.
SIZES = {}


def idiom(kind, sizes=None):
    def add(sheets):
        kind[sheets.__name__] = sheets
        SIZES.update({sheets.__name__: sizes} if sizes else {})
        return sheets

    return add


@idiom(PLAIN)
def generous_ranges(n):
    figures = ["=SUM(Data!C2:C500)", '=SUMIF(Data!B2:B1000,"Ann",Data!C2:C1000)']
    return {"Data": data(n), "Out": table(figures, n, 1)}


@idiom(PLAIN)
def changes(n):
    return {"Data": data(n), "Out": table(["=Data!A{next}", "=Data!C{next}-Data!C{r}"], n, n - 1)}


@idiom(PLAIN, (6, 11))
def moving_average_that_starts_late(n):
    lines = ([f"=Data!A{r}", f"=AVERAGE(Data!C{r - 2}:C{r})" if r > 3 else None] for r in rows(n))
    return {"Data": data(n), "Out": [["ID", "Average"], *lines]}


@idiom(PLAIN, (7, 12))
def lag_of_three_after_zeros(n):
    lines = ([f"=Data!A{r}", f"=Data!C{r}-Data!C{r - 3}" if r > 4 else 0] for r in rows(n))
    return {"Data": data(n), "Out": [["ID", "Change"], *lines]}


@idiom(PLAIN)
def opening_and_closing_balance(n):
    return {"Data": data(n), "Out": table(["=Data!A{r}", (1000, "=D{p}"), "=Data!C{r}", "=B{r}*1.01-C{r}"], n)}


@idiom(PLAIN)
def summary_by_rep(n):
    lines = ([rep, f"=SUMIF(Data!$B$2:$B${n + 1},A{r},Data!$C$2:$C${n + 1})"] for r, rep in enumerate(REPS, 2))
    return {"Data": data(n), "Out": [["Rep", "Total"], *lines]}


@idiom(PLAIN)
def guarded_template(n):
    calc = table(['=IF(Data!A{r}="","",Data!A{r})', '=IF(Data!A{r}="","",Data!C{r}*2)'], n, 30)
    return {"Data": data(n), "Calc": calc, "Out": table(["=SUM(Calc!B2:B31)", "=COUNT(Calc!B2:B31)"], n, 1)}


@idiom(PLAIN)
def totals_row_that_is_read(n):
    calc = [*table(["=Data!A{r}", "=Data!C{r}*2"], n), ["Total", f"=SUM(B2:B{n + 1})"]]
    return {"Data": data(n), "Calc": calc, "Out": table(["=Calc!A{r}", f"=Calc!B{{r}}/Calc!$B${n + 2}"], n)}


@idiom(PLAIN, (4, 9))
def numbers_under_a_sample_of_text(n):
    given = data(n, Override=lambda i: "n/a" if n == 4 or i % 2 else 5)
    return {"Data": given, "Out": table(["=Data!A{r}", "=IF(ISNUMBER(Data!D{r}),Data!D{r},Data!C{r})"], n)}


@idiom(PLAIN, (4, 9))
def arithmetic_typed_in_the_sample(n):
    figures = ["=SUMPRODUCT(Data!C2:C{last},Data!D2:D{last})", "=COUNT(Data!C:C)"]
    return {"Data": data(n, FX=lambda _: "=1/1.25" if n == 4 else 0.5), "Out": table(figures, n, 1)}


def horizon(n, *formulas):
    calc = table(["=ROW()-1", "=Data!C{r}", *formulas], n, 24)
    return {"Data": data(n), "Calc": calc, "Out": table(["=SUM(Calc!B2:B25)", "=SUM(Calc!C2:C25)"], n, 1)}


@idiom(DOUBTFUL)
def fixed_horizon(n):
    return horizon(n, '=SUMIFS($B$2:$B$25,$A$2:$A$25,"<="&A{r},$A$2:$A$25,">"&A{r}-12)/12')


@idiom(DOUBTFUL, (4, 4))
def fixed_horizon_on_its_own_sample(n):
    return fixed_horizon(n)


@idiom(DOUBTFUL)
def balance_that_earns_interest_to_the_horizon(n):
    return horizon(n, ("=B{r}", "=C{p}*1.01+B{r}"))


@idiom(DOUBTFUL)
def fixed_cost_to_the_horizon(n):
    return horizon(n, "=B{r}-50")


@idiom(DOUBTFUL)
def paid_a_month_later(n):
    return horizon(n, (0, "=B{p}"))


@idiom(DOUBTFUL)
def average_over_the_horizon(n):
    return horizon(n, "=B{r}*2") | {"Out": table(["=AVERAGE(Calc!C2:C25)", "=MIN(Calc!C2:C25)"], n, 1)}


@idiom(DOUBTFUL)
def balance_at_the_horizon(n):
    return horizon(n, ("=B{r}", "=C{p}*1.01+B{r}")) | {"Out": table(["=Calc!C25", "=SUM(Calc!B2:B25)"], n, 1)}


@idiom(DOUBTFUL)
def horizon_that_is_the_result(n):
    return {"Data": data(n), "Out": table(["=ROW()-1", ("=Data!C{r}", "=B{p}*1.01+Data!C{r}")], n, 24)}


@idiom(DOUBTFUL, (12, 24))
def first_year_beside_lifetime(n):
    return {"Data": data(n), "Out": table(["=SUM(Data!$C$2:$C$13)", "=SUM(Data!$C$2:$C$500)"], n, 1)}


@idiom(DOUBTFUL, (12, 24))
def first_year_beside_the_whole_column(n):
    return {"Data": data(n), "Out": table(["=AVERAGE(Data!C2:C13)", "=AVERAGE(Data!C:C)"], n, 1)}


@idiom(DOUBTFUL, (6, 12))
def quarters(n):
    return {"Data": data(n), "Out": table([f"=SUM(Data!C{r}:C{r + 2})" for r in (2, 5, 8, 11)], n, 1)}


@idiom(DOUBTFUL, (3, 12))
def quarters_down_on_a_sample_of_one(n):
    lines = ([f"Q{q + 1}", f"=SUM(Data!C{3 * q + 2}:C{3 * q + 4})"] for q in range(4))
    return {"Data": data(n), "Out": [["Quarter", "Total"], *lines]}


@idiom(DOUBTFUL, (6, 12))
def to_date_at_each_quarter(n):
    return {"Data": data(n), "Out": table([f"=SUM(Data!$C$2:$C${r})" for r in (4, 7, 10, 13)], n, 1)}


@idiom(DOUBTFUL)
def all_but_first_over_all_but_last(n):
    figures = ["=SUM(Data!C3:C{last})/SUM(Data!C2:C{second_last})", "=COUNT(Data!C2:C{last})"]
    return {"Data": data(n), "Out": table(figures, n, 1)}


def months_across(n, formula):
    given = [["ID", *(f"M{i + 1}" for i in range(n))], ["a", *range(1, n + 1)], ["b", *range(2, n + 2)]]
    return {"Data": given, "Out": table(["=Data!A{r}", formula], 2)}


@idiom(DOUBTFUL, (4, 9))
def more_months_across(n):
    return months_across(n, "=SUM(Data!B{r}:M{r})")


@idiom(DOUBTFUL)
def latest_month_across(n):
    return months_across(n, "=LOOKUP(9.9E+307,Data!{r}:{r})")


def periods_across(n, pick):
    picks = [pick.format(last=n + 1, period=f"{letter(i + 2)}1", row=i + 2) for i in range(n)]
    out = table([f"=SUM(Work!B2:{letter(n + 1)}2)", "=SUM(Data!C2:C{last})"], n, 1)
    return {"Data": data(n), "Work": [["Period", *range(1, n + 1)], ["Amount", *picks]], "Out": out}


@idiom(DOUBTFUL)
def periods_across_pick_rows(n):
    return periods_across(n, "=INDEX(Data!$C$2:$C${last},{period})*2")


@idiom(DOUBTFUL)
def periods_across_by_offset(n):
    return periods_across(n, "=OFFSET(Data!$C$1,{period},0)*2")


@idiom(DOUBTFUL)
def periods_across_by_column_number(n):
    return periods_across(n, "=INDEX(Data!$C:$C,COLUMN())*2")


@idiom(DOUBTFUL)
def periods_across_linked_one_by_one(n):
    return periods_across(n, "=Data!C{row}*2")


@idiom(DOUBTFUL)
def rows_added_one_by_one(n):
    return in_one_row("=" + "+".join(f"Data!C{r}" for r in rows(n)))(n)


@idiom(DOUBTFUL)
def periods_across_looked_up_by_number(n):
    sheets = periods_across(n, "=SUMIF(Data!$D$2:$D${last},{period},Data!$C$2:$C${last})*2")
    return sheets | {"Data": data(n, Period=lambda i: i % 4 + 1)}


@idiom(DOUBTFUL)
def periods_across_by_hlookup(n):
    return periods_across(n, '=HLOOKUP("Amount",Data!$A$1:$C${last},{period}+1,FALSE)*2')


@idiom(DOUBTFUL)
def periods_across_by_indirect(n):
    return periods_across(n, '=INDIRECT("Data!C"&{period}+1)*2')


@idiom(DOUBTFUL)
def periods_across_pick_from_a_working_sheet(n):
    calc = table(["=Data!A{r}", "=Data!C{r}*2"], n)
    return periods_across(n, "=INDEX(Calc!$B$2:$B${last},{period})") | {"Calc": calc}


@idiom(DOUBTFUL)
def rows_to_go(n):
    return by_row("=ROW(Data!$C${last})-ROW()")(n)


@idiom(DOUBTFUL, (6, 12))
def every_third_row(n):
    return {"Data": data(n), "Out": table(["=ROW()-1", "=SUM(OFFSET(Data!$C$2,(A{r}-1)*3,0,3,1))"], n, n // 3)}


@idiom(DOUBTFUL, (12, 24))
def first_year_on_another_sheet_than_lifetime(n):
    year = table(["=SUM(Data!C2:C13)", "=MAX(Data!C2:C13)"], n, 1)
    return {"Data": data(n), "Year": year, "Out": table(["=Year!$A$2", "=SUM(Data!C2:C500)"], n, 1)}


@idiom(DOUBTFUL, (12, 24))
def this_year_and_next(n):
    return {"Data": data(n), "Out": table(["=SUM(Data!C2:C13)", "=SUM(Data!C14:C25)"], n, 1)}


@idiom(DOUBTFUL, (6, 9))
def halves(n):
    return {"Data": data(n), "Out": table(["=SUM(Data!C2:C4)", "=SUM(Data!C5:C7)"], n, 1)}


@idiom(DOUBTFUL)
def horizon_that_is_looked_up_in(n):
    sheets = horizon(n, ("=B{r}", "=C{p}*1.01+B{r}"))
    return sheets | {"Out": table(["=VLOOKUP(20,Calc!A2:C25,3)", "=SUM(Calc!B2:B25)"], n, 1)}


@idiom(DOUBTFUL)
def horizon_that_is_counted(n):
    return horizon(n, "=B{r}*2") | {"Out": table(['=COUNTIF(Calc!C2:C25,"<100")', "=ROWS(Calc!B2:B25)"], n, 1)}


@idiom(DOUBTFUL)
def horizon_that_is_discounted(n):
    return horizon(n, "=IF(A{r}=24,1000,B{r})") | {"Out": table(["=NPV(0.01,Calc!C2:C25)", "=SUM(Calc!B2:B25)"], n, 1)}


@idiom(DOUBTFUL)
def horizon_behind_another_sheet(n):
    calc = table(["=ROW()-1", "=Data!C{r}"], n, 24)
    cash = table(["=Calc!A{r}", "=Calc!B{r}-50"], n, 24)
    return {"Data": data(n), "Calc": calc, "Cash": cash, "Out": table(["=SUM(Cash!B:B)", "=MIN(Cash!B:B)"], n, 1)}


@idiom(DOUBTFUL)
def horizon_with_a_totals_row(n):
    sheets = horizon(n, "=B{r}-50")
    calc = [*sheets["Calc"], ["Total", "=SUM(B2:B25)", "=SUM(C2:C25)"]]
    return sheets | {"Calc": calc, "Out": table(["=Calc!B26", "=Calc!C26"], n, 1)}


@idiom(DOUBTFUL, (4, 30))
def more_rows_than_the_horizon(n):
    return horizon(n, "=B{r}-50")


@idiom(PLAIN, (4, 9))
def numbers_under_an_empty_sample(n):
    given = data(n, Bonus=lambda i: None if n == 4 or i % 2 else 5)
    return {"Data": given, "Out": table(["=Data!A{r}", "=Data!C{r}+Data!D{r}"], n)}


@idiom(PLAIN, (4, 9))
def spare_columns_in_an_export(n):
    spare = {} if n == 4 else {"Year": lambda _: 2026, "Note": lambda _: "late"}
    return {"Data": data(n, **spare), "Out": table(["=Data!A{r}", "=VLOOKUP(A{r},Data!$A:$Z,3,FALSE)"], n)}
