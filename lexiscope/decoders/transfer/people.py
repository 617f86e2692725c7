"""What both kinds of transfer need of each person."""

from collections.abc import Iterator
from contextlib import contextmanager

import xarray as xr

from lexiscope.crossval.settings import Settings


@contextmanager
def naming(person: str) -> Iterator[None]:
    """Say whose recording an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{person}: {error}") from error


def item_column(data: xr.DataArray, settings: Settings) -> str:
    """The column by which people's trials are averaged and matched."""
    if settings.item not in (None, "trial"):
        return str(settings.item)
    return "word" if "word" in data.coords else settings.on or "word"
