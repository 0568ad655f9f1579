"""What the tests of deliveries write and read."""

from pathlib import Path

RUN = ("run", "Books", "-i", "Entries.csv")


def delivery(*places, stages="", triggers=()):
    parts = [f"[[deliveries.trigger]]\n{one}" for one in triggers] + [f"[[deliveries.to]]\n{one}" for one in places]
    return "\n".join(['[[deliveries]]\nsheet = "Ledger"', stages, *parts, ""])


def entries(*amounts):
    rows = "".join(f"a,2026-03-01,{amount}\n" for amount in amounts)
    Path("Entries.csv").write_text(f"Account,Day,Amount\n{rows}", encoding="utf-8")


def statuses(workspace):
    return [entry.status for entry in workspace.run_record("last").deliveries]
