"""Several results as one."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr

from lexiscope.stats.null import corrected_p, extremity


def stack(results: Mapping[str, xr.Dataset], dim: str = "person") -> xr.Dataset:
    """Join results of the same cells along a new dimension. Attributes that differ are dropped."""
    stacked = xr.concat(
        list(results.values()),
        pd.Index(list(results), name=dim, dtype=object),
        data_vars="all",
        coords="different",
        compat="equals",
        join="exact",
        combine_attrs="drop_conflicts",
    )
    return stacked.assign_coords({dim: list(results)}).transpose(
        "permutation", ..., missing_dims="ignore"
    )


def one_family(result: xr.Dataset, dim: str) -> xr.Dataset:
    """Correct a stacked result's p-values over ``dim`` too."""
    tests = {"": (result.attrs["chance"], result.attrs["tail"]), "feature_": (0.0, "greater")}
    for prefix, (chance, tail) in tests.items():
        if f"{prefix}null_max" in result:
            maxima, score = result[f"{prefix}null_max"].max(dim), result[f"{prefix}score"]
            p = corrected_p(extremity(score.values, chance, tail), maxima.values)
            result = result.assign(
                {f"{prefix}null_max": maxima, f"{prefix}p_value": (score.dims, p)}
            )
    return result
