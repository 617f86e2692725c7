"""The ``lexiscope`` command. Each subcommand parses, calls one public function, and prints.

Modules here reach the rest through ``lexiscope``'s lazy names, so that ``--help`` is instant.
"""

import warnings
from typing import Any

import click

import lexiscope as lx
from lexiscope.cli import (
    decoding,
    encoding,
    examples,
    features,
    files,
    models,
    sensor,
    statistics,
    story,
    study,
)


class _Commands(click.Group):
    """Shows bad input and warnings as a line of text, not as a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (ValueError, OSError) as error:
                raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[
        *(decoding.decode, decoding.generalize, decoding.phrases, decoding.transfer, sensor.sensor),
        *(encoding.encode, encoding.predict, encoding.rsa, features.features),
        *(story.story, models.compare, models.forecast, models.tune),
        *(statistics.stats, statistics.check, study.init, study.run),
        *(files.read, files.brain_map, files.report, files.export, files.plot),
        *(examples.demo, examples.fetch),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(lx.__version__, prog_name="lexiscope")
def main() -> None:
    """Read word meaning out of MEG, EEG, ECoG and fMRI."""
