import pytest

from tests.helpers.pebbles import scaler


@pytest.fixture
def drop(workspace):
    """Drops a pebble into the library, and gives its name."""

    def make(name, *arguments, kind=scaler, **options):
        kind(workspace.root / "library" / f"{name}.xlsx", *arguments, **options)
        return name

    return make


@pytest.fixture
def edges():
    """A report's connections, as {"Step/Input": ["Step/Output", ...]}."""
    return lambda report: {
        f"{step.name}/{given.name}": [f"{feed.step}/{feed.output}" for feed in given.feeds]
        for step in report.steps
        for given in step.inputs
        if given.feeds
    }
