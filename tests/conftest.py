import os
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
os.environ.setdefault("LEXISCOPE_DATA", str(Path(__file__).parents[2] / "shared" / "data"))


def missing(what):
    """Skip a test that lacks something, except in CI, where all must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session")
def real():
    """The path of a file of real data, in the folder that LEXISCOPE_DATA names."""

    def path(name):
        found = Path(os.environ["LEXISCOPE_DATA"]) / name
        return found if found.exists() else missing(f"{name} (under LEXISCOPE_DATA)")

    return path


@pytest.fixture(scope="session")
def parser():
    """spaCy's small English pipeline."""
    import spacy

    name = "en_core_web_sm"
    return spacy.load(name) if spacy.util.is_package(name) else missing(name)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def run():
    """Run the command line, check its exit code, and return what it printed."""
    from click.testing import CliRunner

    from lexiscope.cli import main

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return invoke
