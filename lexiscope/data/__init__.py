"""Recordings in and results out: readers, regions, windows, simulation and downloads."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["datasets", "simulate"])
