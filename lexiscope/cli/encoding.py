"""Commands that go from words to the brain."""

from pathlib import Path
from typing import Any

import click

import lexiscope as lx
from lexiscope.cli import options as shared
from lexiscope.cli import output, reading
from lexiscope.cli.options import FILE, flag
from lexiscope.cli.running import run


@click.command()
@reading.recording
@shared.features
@shared.items
@click.option("--stable", type=int, help="Keep this many voxels, the most stable in each fold.")
@flag("--whiten", "Match images under the training images' covariance.")
@flag("--candidates", "Rank each word among the table's other words.")
@click.option("--controls", type=int, help="Repeat with this many sets of random features.")
@click.option("--control-pool", type=FILE, help="A table of columns to draw those sets from.")
@flag("--by-channel", "Also score each voxel or channel.")
@flag("--patterns", "Keep each feature's signature map.")
@click.option("--save", metavar="FILE", help="Save the model of all words here, for predict.")
@shared.ceiling
@shared.analysis
@output.options
@reading.skipping
@reading.options
def encode(recording: tuple[str, ...], **options: Any) -> None:
    """Predict the responses to held-out words in RECORDING from their features.

    \b
    lexiscope encode data-science-P1.mat --features verbs.csv --preset mitchell --save model.nc
    """
    saved = options["save"]

    def analysis(data: Any, features: Any, **settings: Any) -> Any:
        if saved:
            own = {
                name: settings[name]
                for name in (
                    "model",
                    "on",
                    "item",
                    "stable",
                    "whiten",
                    "metric",
                    "folds",
                    "within",
                    "compute",
                )
                if name in settings
            }
            lx.Encoder.fit(data, features, **own).save(saved)
        return lx.encode(data, features, **settings)

    run(analysis, recording, options)


@click.command()
@click.argument("model", type=FILE)
@click.argument("word")
@click.option("--features", type=FILE, help="A table with the word, if the model's own lacks it.")
@click.option("--observed", metavar="RECORDING", help="Draw its response to the word as well.")
@output.brain_map
@output.figure
def predict(model: Path, word: str, **options: Any) -> None:
    """Write or draw the image that a saved MODEL predicts for WORD."""
    if not (paths := output.destinations(options, model)):
        raise click.UsageError("Give --map or --figure.")
    encoder = lx.Encoder.load(model)
    if "map" in paths:
        for path in lx.save_map(encoder.predict(word, options["features"]), paths["map"]):
            click.echo(f"Wrote {path}")
    if "figure" in paths:
        drawn = lx.plot_prediction(encoder, word, options["observed"], features=options["features"])
        lx.save_figure(drawn, paths["figure"])


@click.command()
@reading.recording
@shared.features
@shared.items
@shared.ceiling
@shared.cells
@shared.testing
@output.options
@reading.skipping
@reading.options
def rsa(recording: tuple[str, ...], **options: Any) -> None:
    """Correlate the words' similarities in RECORDING with those of their features."""
    run(lx.rsa, recording, options)
