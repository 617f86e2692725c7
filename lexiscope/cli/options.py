"""Options that commands share, and their translation into arguments of the Python functions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import lexiscope as lx
from lexiscope.data.files import writable
from lexiscope.data.messages import check_option

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
MODELS = {"ridge": "Ridge", "lda": "LDA", "logistic": "Logistic"}
Options = dict[str, Any]


def _bundle(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def flag(name: str, text: str) -> Callable[..., Any]:
    """An option that is True or not given."""
    return click.option(name, is_flag=True, default=None, help=text)


reading = _bundle(
    click.option("--word", metavar="COLUMN", help="The recording's column of words."),
    click.option("--trials", type=FILE, help="A table with a row per epoch or event."),
)
features = _bundle(
    click.option("--features", type=FILE, help="A table with a row per word."),
    click.option(
        "--feature", "kept", multiple=True, help="Keep only this feature; may be repeated."
    ),
)
target = _bundle(
    features,
    click.option("--label", metavar="COLUMN", help="Decode this trial column, not features."),
    click.option("--on", metavar="COLUMN", help="The column to look up in the features."),
    click.option("--item", metavar="COLUMN", help="What is averaged, held out and permuted."),
    click.option("--pseudo-trials", type=int, help="Average this many trials of a class."),
    flag("--whiten", "Whiten with the training trials' noise covariance."),
    flag("--predictions", "Keep the held-out predictions."),
    flag("--confusion", "Keep the confusion matrix."),
    flag("--patterns", "Keep the Haufe patterns."),
)
analysis = _bundle(
    click.option("--preset", help="Start from a published protocol, such as sudre."),
    click.option("--width", type=float, help="Seconds in a window."),
    click.option("--step", type=float, help="Seconds between windows.  [default: the width]"),
    click.option("--start", type=float, help="Where the windows start, in seconds."),
    click.option("--stop", type=float, help="Where they stop."),
    flag("--each-sample", "Make each sample a window."),
    click.option("--regions", help='"helmet", or a table with the columns channel and region.'),
    click.option("--model", type=click.Choice(list(MODELS), case_sensitive=False)),
    click.option("--penalty", type=float, multiple=True, help="Repeat it to give a grid."),
    click.option("--folds", help='"pairs", "run" or a number.'),
    click.option("--metric", help="2v2, 2v2-cosine, 2v2-euclidean, rank, r, r2, auc or accuracy."),
    click.option(
        "--within", metavar="COLUMN", help='Pair and permute inside its levels; or "none".'
    ),
    flag("--by-feature", "Also score each feature."),
    flag("--equalize", "Average equally many repeats of every word."),
    click.option("--permutations", type=int, help="How many, for p-values."),
    click.option("--tail", type=click.Choice(["greater", "less", "both"])),
    click.option("--seed", type=int),
    click.option("--jobs", type=int, default=-1, help="Cores to use.  [default: all]"),
    flag("--quiet", "Show no progress bar."),
)
output = _bundle(
    click.option("--out", "-o", help="Save the result here, as netCDF (.nc)."),
    click.option("--figure", help="Save a figure here (.png, .pdf or .svg)."),
)


def take(options: Options, *names: str) -> Options:
    """Remove the named options, and return those that were given."""
    taken = {name: options.pop(name, None) for name in names}
    return {name: value for name, value in taken.items() if value is not None and value != ()}


def target_of(options: Options) -> Any:
    """The feature table or the name of the label."""
    given = take(options, "features", "kept", "label")
    if ("features" in given) == ("label" in given):
        raise click.UsageError(
            "Give --features, or --label where the command has it, but not both."
        )
    return given.get("label") or lx.features.read(given["features"], columns=given.get("kept"))


def settings_of(options: Options) -> Options:
    """The remaining options as keyword arguments of an analysis."""
    name, span = options.pop("preset"), take(options, "width", "step", "start", "stop")
    settings = lx.preset(name) if name else {}
    if options.pop("each_sample") or span:
        preset = vars(settings["windows"]) if span and "windows" in settings else {}
        settings["windows"] = lx.Windows(**preset | span)
    if model := take(options, "model", "penalty"):
        settings["model"] = _model(model.get("model", "ridge"), model.get("penalty"))
    settings["compute"] = lx.Compute(n_jobs=options.pop("jobs"), progress=not options.pop("quiet"))
    settings |= take(options, *options)
    if str(settings.get("folds")).isdecimal():
        settings["folds"] = int(settings["folds"])
    if settings.get("within") == "none":
        settings["within"] = False
    return settings


def _model(name: str, penalties: tuple[float, ...] | None) -> Any:
    if penalties and "ridge" not in name:
        raise click.UsageError(f"--penalty is for ridge, not {name}.")
    return getattr(lx, MODELS[name])(**{"penalty": list(penalties)} if penalties else {})


def writer(options: Options, *inputs: Any) -> Callable[[Any], None]:
    """Check the output paths before any work, and return what prints and saves a result."""
    paths = {name: writable(path) for name, path in take(options, "out", "figure").items()}
    sources = [each for each in (*inputs, *options.values()) if isinstance(each, str | Path)]
    used = {Path(each).resolve() for each in sources}
    for path in paths.values():
        if path in used:
            raise ValueError(f"Writing {path.name} would replace another file of this command.")
        used.add(path)
    if "figure" in paths:
        check_option(
            "The figure's ending", paths["figure"].suffix.lower(), (".png", ".pdf", ".svg")
        )

    def write(result: Any) -> None:
        if "out" in paths:
            lx.save(result, paths["out"])
        click.echo(lx.summary(result))
        if "figure" in paths:
            lx.save_figure(result, paths["figure"])

    return write
