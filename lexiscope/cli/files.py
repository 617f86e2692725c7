"""Commands that look into files."""

from pathlib import Path
from typing import Any

import click

import lexiscope as lx
from lexiscope.cli import reading
from lexiscope.cli.options import FILE
from lexiscope.cli.output import destinations


@click.command()
@reading.recording
@reading.options
def read(recording: tuple[str, ...], **options: Any) -> None:
    """Show how RECORDING is read: its size, columns and channels."""
    click.echo(reading.read(recording, options).drop_attrs())


@click.command("map")
@click.argument("result", type=FILE)
@click.argument("map")
@click.option("--name", help="The variable, such as p_value.  [default: the first per channel]")
@click.option(
    "--select", metavar="DIM=VALUE", multiple=True, help="As in feature=size or time=0.3."
)
def brain_map(result: Path, name: str | None, select: tuple[str, ...], **options: Any) -> None:
    """Write the values per channel of a saved RESULT as MAP (.nii.gz, .gii, .stc or -ave.fif)."""
    path, chosen = (
        destinations(options, result)["map"],
        dict(each.partition("=")[::2] for each in select),
    )
    for written in lx.save_map(lx.load(result), path, name, **chosen):
        click.echo(f"Wrote {written}")
