"""Commands that read words from the brain."""

from pathlib import Path
from typing import Any

import click

import lexiscope as lx
from lexiscope.cli import options as shared
from lexiscope.cli.options import FILE, settings_of, take, target_of, writer


@click.command()
@click.argument("recording", type=FILE)
@shared.reading
@shared.target
@shared.analysis
@shared.output
def decode(recording: Path, **options: Any) -> None:
    """Decode features or a label from RECORDING, by region and time.

    \b
    lexiscope decode sub-01-epo.fif --features questions.csv --width 0.1 --step 0.05 \\
        --regions helmet --permutations 1000 --out result.nc --figure result.png
    """
    write, target = writer(options, recording), target_of(options)
    data = lx.read(recording, **take(options, "word", "trials"))
    write(lx.decode(data, target, **settings_of(options)))


@click.command()
@click.argument("recording", type=FILE)
@click.option("--test", type=FILE, help="Another recording to test on.")
@click.option("--test-word", metavar="COLUMN", help="Its column of words.  [default: as --word]")
@click.option("--test-trials", type=FILE, help="Its table of trials.")
@shared.reading
@shared.target
@shared.analysis
@shared.output
def generalize(recording: Path, **options: Any) -> None:
    """Train at each time of RECORDING, and test at every time of it or of another recording."""
    write, target = writer(options, recording), target_of(options)
    other = take(options, "test", "test_word", "test_trials")
    word = other.get("test_word", options["word"])
    test = (
        lx.read(other["test"], word, trials=other.get("test_trials")) if "test" in other else None
    )
    data = lx.read(recording, **take(options, "word", "trials"))
    write(lx.generalize(data, target, test=test, **settings_of(options)))


@click.command()
@click.argument("recording", type=FILE)
@click.option(
    "--roles", nargs=2, default=("adjective", "noun"), help="The columns of the two words."
)
@click.option(
    "--on-screen",
    type=(str, float, float),
    multiple=True,
    metavar="NAME START STOP",
    help="When a word is shown, for the figure.",
)
@shared.flag("--rules", "Compare additive, multiplicative and weighted phrase vectors instead.")
@shared.reading
@shared.features
@shared.analysis
@shared.output
def phrases(recording: Path, **options: Any) -> None:
    """Generalize the adjective and the noun of each phrase in RECORDING across time."""
    write, vectors = writer(options, recording), target_of(options)
    data = lx.read(recording, **take(options, "word", "trials"))
    shown = {name: (start, stop) for name, start, stop in options.pop("on_screen")}
    analysis = lx.compare_compositions if options.pop("rules") else lx.decode_phrases
    write(analysis(data, vectors, on_screen=shown or None, **settings_of(options)))
