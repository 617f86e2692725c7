import os
import tempfile
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
os.environ["LEXISCOPE_CACHE"] = (_cache := tempfile.TemporaryDirectory()).name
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


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a small causal model with random weights and GPT-2's tokens."""
    import torch
    from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    config = GPT2Config(n_layer=3, n_embd=16, n_head=2, n_positions=64, initializer_range=0.3)
    GPT2LMHeadModel(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def transcript(real):
    """The podcast's words as they were written, with their times."""
    import pandas as pd

    tokens = pd.read_csv(real("podcast/gpt2xl_tokens.tsv"), sep="\t", keep_default_na=False)
    words = tokens.drop_duplicates("word_idx").reset_index()
    times = words[["start", "end"]].apply(pd.to_numeric, errors="coerce").ffill()
    return pd.DataFrame({"word": words["word"], "onset": times["start"], "offset": times["end"]})


@pytest.fixture(params=["torch", "cuda"])
def device(request, monkeypatch):
    """A device of torch. CPU tensors refuse to pass for arrays, as those on a GPU do."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    monkeypatch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("left the device"))
    return request.param


@pytest.fixture(params=["cpu", "torch", "cuda"], scope="session")
def put(request):
    """Moves an array to each kind of device."""
    import torch

    import lexiscope as lx

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return lx.Compute(device=request.param).put
