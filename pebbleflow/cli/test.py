"""The `test` commands."""

from __future__ import annotations

import sys
from typing import Any

import click

import pebbleflow
from pebbleflow.cli.options import input_option, inputs_of, reading_options, setting_of, source_options, totals_options
from pebbleflow.cli.terminal import console, json_option, open_workspace, print_json, print_message, print_notice, table

_MOST_GAPS = 10
_case_option = click.option("--case", metavar="CASE", help="Only the test of this name.")


class _RunsByDefault(click.Group):
    """`test NAME` is `test run NAME`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_named else ["run", *args])


@click.group(cls=_RunsByDefault)
def test() -> None:
    """Keep and run tests of pebbles and workflows.

    `pebbleflow test [NAME]` is short for `pebbleflow test run [NAME]`.
    """


@test.command()
@click.argument("name", required=False)
@_case_option
@json_option
def run(name: str | None, as_json: bool, **options: Any) -> None:
    """Run the tests of a workflow or a pebble NAME[@V], or all, and say what they leave untried.

    The exit status is 0 if all pass, and 1 if one fails or there is none.
    """
    report = open_workspace().tests.run(name, **options)
    if as_json:
        print_json(report)
    else:
        for outcome in report.cases:
            _print_outcome(outcome)
        for coverage in report.coverage:
            click.echo(coverage.summary)
            for gap in coverage.gaps[:_MOST_GAPS]:
                click.echo(f"  {gap}")
            if more := len(coverage.gaps[_MOST_GAPS:]):
                click.echo(f"  and {more:,} more, which --json lists")
        click.secho(report.verdict, fg="green" if report.passed else "red", bold=True)
    sys.exit(0 if report.passed else 1)


@test.command()
@click.argument("name")
@input_option
@click.option("--case", metavar="CASE", help="The test's own name. By default, the first file's.")
@click.option("--replace", is_flag=True, help="Replace the test of that name.")
@click.option("--expect", metavar="FILE", help="Expect the results in this file, and not today's.")
@click.option("--key", multiple=True, metavar="COLUMN", help="Pair the expected rows with the result's by this column.")
@click.option("--tolerance", type=float, metavar="X", help="Allow differences up to this amount, such as 0.005.")
@click.option("--relative-tolerance", type=float, metavar="X", help="Allow differences up to this part: 0.01 is 1%.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Change a parameter or a constant cell.")
@click.option("--sample", multiple=True, metavar="SHEET", help="Use this input's sample rows, beside -i.")
@click.option("--as-of", metavar="DATE", help="What TODAY and NOW give. By default, this moment.")
@click.option("--seed", type=int, metavar="N", help="The seed of RAND. By default, a new one.")
@click.option("--all-sheets", is_flag=True, help="Check every calculated table.")
@click.option("--carry", multiple=True, metavar="COLUMN", help="Copy this column of the data to each result row.")
@click.option("--keep-going", is_flag=True, help="Expect the executions that fail now to go on failing.")
@click.option("--sum", multiple=True, metavar="SHEET", help="Check this sheet's totals in its place.")
@totals_options
@source_options
@reading_options
@json_option
def add(name: str, files: tuple[str, ...], settings: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Keep inputs and their results as a test of the workflow or pebble NAME.

    With no -i, the test has the sample rows. The exit status is 1 if the results are not those of --expect.
    """
    tests = open_workspace().tests
    outcome = tests.add(name, inputs_of(files), set=dict(map(setting_of, settings)), **options)
    if as_json:
        print_json(outcome)
    else:
        kept = next(one for one in tests.list(name) if (one.kind, one.case) == (outcome.kind, outcome.case))
        click.echo(f'Kept the test "{outcome.case}" in {kept.path}')
        _print_outcome(outcome)
    if not outcome.passed:
        hint = " If your figures are rounded, add it again with --replace and a --tolerance, such as 0.005."
        print_message("The test is kept, and fails." + hint * bool(outcome.expected_from and outcome.has_moved_numbers))
        sys.exit(1)


@test.command("list")
@click.argument("name", required=False)
@json_option
def list_tests(name: str | None, as_json: bool) -> None:
    """List the tests, and the changes that were accepted."""
    found = open_workspace().tests.list(name)
    print_notice(*(one.problem for one in found if one.problem))
    if as_json:
        print_json(found)
    elif found:
        rows = [(one.target, one.case, ", ".join(one.sheets), one.expected_from, one.path) for one in found]
        console().print(table(["Of", "Test", "Checks", "Your file", "Folder"], rows))
        changes = [
            (one.target, one.case, entry["when"][:10], ", ".join(entry["versions"]), entry["reason"], entry["change"])
            for one in found
            for entry in one.accepted
        ]
        if changes:
            click.echo()
            console().print(table(["Of", "Test", "Accepted", "With", "Reason", "Change"], changes))
    else:
        print_message("There is no test. Keep one with `pebbleflow test add NAME`.")


@test.command()
@click.argument("name")
@click.option("--reason", required=True, metavar="REASON", help="Why the results change.")
@_case_option
@click.option("--replace", is_flag=True, help="Replace even results that came from a file of yours.")
def accept(name: str, **options: Any) -> None:
    """Have the tests of NAME expect today's results."""
    changed = open_workspace().tests.accept(name, **options)
    for outcome in changed:
        click.echo(f'"{outcome.case}" now expects the new results.')
        for line in outcome.details:
            click.echo(f"  {line}")
    if not changed:
        print_message("There is nothing to accept: no test fails.")


@test.command()
@click.argument("name")
@click.argument("case")
def remove(name: str, case: str) -> None:
    """Remove the test CASE of NAME."""
    workspace = open_workspace()
    path = workspace.tests.remove(name, case)
    print_message(f'Removed the test "{case}". Its files are now in {path.relative_to(workspace.root)}')


def _print_outcome(outcome: pebbleflow.CaseOutcome) -> None:
    word = click.style("Passed" if outcome.passed else "FAILED", fg="green" if outcome.passed else "red", bold=True)
    label = outcome.versions[0] if outcome.kind == "pebble" and outcome.versions else outcome.target
    click.echo(f'{word} {label}, "{outcome.case}": {outcome.summary}')
    for line in (*outcome.details, *outcome.notices):
        click.echo("  " + line.replace("\n", "\n  "))
