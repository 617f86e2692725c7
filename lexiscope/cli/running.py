"""The steps that the analyses of one recording share."""

from collections.abc import Callable
from typing import Any

import lexiscope as lx
from lexiscope.cli import reading
from lexiscope.cli.options import Options, settings_of, take, target_of
from lexiscope.cli.output import writer


def run(analysis: Callable[..., Any], recording: tuple[str, ...], options: Options) -> None:
    """Check the outputs, read the inputs, analyse, add any ceiling, and write."""
    write, target = writer(options, recording), target_of(options)
    arguments = reading.arguments_of(options, target)
    ceiling = take(options, "ceiling", "ceiling_from")
    data, settings = lx.read(recording, **arguments), settings_of(options)
    others = {path: lx.read(path, **arguments) for path in ceiling.get("ceiling_from", ())}
    result = analysis(data, target, **settings)
    if ceiling:
        cells = {name: settings.get(name) for name in ("windows", "regions")}
        result = lx.stats.with_ceiling(result, data, others or None, **cells)
    write(result)
