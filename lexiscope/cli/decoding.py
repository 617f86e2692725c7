"""Commands that read words from the brain."""

from functools import partial
from typing import Any

import click

import lexiscope as lx
from lexiscope.cli import options as shared
from lexiscope.cli import output, reading
from lexiscope.cli.options import bundle, settings_of, take, target_of
from lexiscope.cli.running import run

_usual = bundle(shared.analysis, output.options, reading.skipping, reading.options)


@click.command()
@reading.recording
@shared.target
@shared.extras
@shared.ceiling
@_usual
def decode(recording: tuple[str, ...], **options: Any) -> None:
    """Decode features or a label from RECORDING, by region and time.

    RECORDING is a file, a BIDS or fMRIPrep folder, or the files of several runs or trials.

    \b
    lexiscope decode sub-01-epo.fif --features questions.csv --width 0.1 --step 0.05 \\
        --regions helmet --permutations 1000 --out result.nc --figure result.png
    """
    run(lx.decode, recording, options)


@click.command()
@reading.recording
@click.option("--test", help="Another recording to test on. It is read with the same options.")
@click.option("--test-word", metavar="COLUMN", help="Its own --word.")
@click.option("--test-trials", metavar="FILE", help="Its own --trials.")
@click.option("--test-events", metavar="FILES", help="Its own --events.")
@click.option("--test-where", metavar="COLUMN=A,B", multiple=True, help="Its own --where.")
@shared.target
@shared.extras
@_usual
def generalize(recording: tuple[str, ...], **options: Any) -> None:
    """Train at each time of RECORDING, and test at every time of it or of another recording."""
    other = options | {name: options[f"test_{name}"] for name in ("trials", "events", "where")}
    other["word"] = options["test_word"] or options["word"]

    def analysis(data: Any, target: Any, **settings: Any) -> Any:
        path = take(settings, "test", "test_word", "test_trials", "test_events", "test_where").get(
            "test"
        )
        return lx.generalize(
            data, target, test=path and reading.read((path,), other, target), **settings
        )

    run(analysis, recording, options)


@click.command()
@reading.recording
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
@shared.features
@shared.by_feature
@shared.analysis
@output.options
@reading.options
def phrases(recording: tuple[str, ...], **options: Any) -> None:
    """Generalize the adjective and the noun of each phrase in RECORDING across time."""
    shown = {name: (start, stop) for name, start, stop in options.pop("on_screen")}
    analysis = lx.compare_compositions if options.pop("rules") else lx.decode_phrases
    run(partial(analysis, on_screen=shown or None), recording, options)


@click.command()
@click.argument("people", nargs=-1, required=True)
@click.option(
    "--space",
    type=click.Choice(["shared", "ridge", "procrustes", "shared-response"]),
    help="[default: shared if the channels match, else procrustes]",
)
@click.option(
    "--calibration", type=int, multiple=True, help="Words for the alignment; repeat it for a curve."
)
@click.option(
    "--belongs-to",
    metavar="NAME=PERSON",
    multiple=True,
    help="If one person has several recordings.",
)
@shared.flag("--matrix", "Also train on each person alone.")
@click.option(
    "--head-position/--no-head-position", default=True, help="Map MEG to the mean head position."
)
@shared.target
@shared.by_feature
@_usual
def transfer(people: tuple[str, ...], **options: Any) -> None:
    """Train on all PEOPLE but one, and test on that one.

    Each is a recording, or NAME=RECORDING. In the reading options, {person} stands for the name.

    \b
    lexiscope transfer sub-*-epo.fif --features questions.csv --width 0.1
    lexiscope transfer 01=bids 02=bids 03=bids --subject {person} --features questions.csv
    """
    paths = shared.named(people)
    write, target = output.writer(options, list(paths.values())), target_of(options)
    arguments, counts = reading.arguments_of(options, target), options.pop("calibration")
    options["belongs_to"] = dict(each.partition("=")[::2] for each in options["belongs_to"])
    recordings = reading.people(paths, arguments)
    calibration = counts[0] if len(counts) == 1 else list(counts) or None
    write(lx.transfer(recordings, target, calibration=calibration, **settings_of(options)))
