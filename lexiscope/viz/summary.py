"""Results as text."""

import numpy as np
import pandas as pd
import xarray as xr

BESIDE = (
    *(
        "score",
        "baseline_score",
        "gain",
        "own_score",
        "confound_score",
        "ceiling",
        "score_to_ceiling",
        "t",
        "prevalence",
    ),
    *("n_significant", "low", "high", "p_value", "cluster", "control_p"),
)
"""What a summary lists for each cell."""


def best_features(result: xr.Dataset) -> pd.DataFrame:
    """Each feature's best cell, the most decodable feature first.

    The best of many scores is too high, so read it with its corrected ``p_value``.
    """
    if "feature_score" not in result:
        raise ValueError("The result has no scores per feature. Decode with by_feature=True.")
    scored = result[[name for name in ("feature_score", "feature_p_value") if name in result]]
    scored = scored.dropna("feature", how="all", subset=["feature_score"])
    cells = [dim for dim in scored.feature_score.dims if dim != "feature"]
    best = scored.isel(scored.feature_score.argmax(cells)) if cells else scored
    table = (
        best.drop_vars([n for n in best.coords if str(n).startswith("ch_")])
        .to_dataframe()
        .rename(columns={"feature_score": "r2", "feature_p_value": "p_value"})
    )
    return table.sort_values("r2", ascending=False)


def headline(result: xr.Dataset) -> str:
    """What was tested, in a few words."""
    parts = [result.attrs.get(name) for name in ("source", "tested_on")]
    parts += [
        f"{name}: {result.attrs[name]}" for name in ("space", "confounds") if name in result.attrs
    ]
    within = result.attrs.get("within")
    return ", ".join(part for part in (*parts, within and f"within {within}") if part)


def summary(result: xr.Dataset, listed: int = 200) -> str:
    """The design, the scores (the best, if there are over ``listed``) and the best features."""
    about = result.attrs
    design = (
        f"{about['analysis']} of {about['n_people']} people"
        if "n_people" in about
        else f"folds: {about.get('folds', 'differ')}"
    )
    lines = [f"{about['metric']} (chance {about['chance']:.3g}); {design}", headline(result)]
    if "null_hypothesis" in about:
        lines.append(f"Null hypothesis: {about['null_hypothesis']}")
    if about.get("left_out"):
        lines.append(f"Left out: {about['left_out']}")
    if about.get("analysis") == "story":
        lines += _passages(result)
        if "person" in result.dims:
            lines.append(f"Means of {result.sizes['person']} people:")
            result = result.drop_vars("p_value", errors="ignore").mean("person")
    scores = result[[name for name in BESIDE if name in result]]
    scores = (
        scores.assign(control_mean=result.control_score.mean("control"))
        if "control" in result.dims
        else scores
    )
    if result.score.ndim:
        table = scores.reset_coords(drop=True).to_dataframe()
        if len(table) > listed:
            lines.append(f"The best 10 of {len(table):,} cells:")
            table = table.nlargest(10, "score")
        lines.append(_text(table.reset_index()))
    else:
        lines += [f"{name}: {float(value):.4f}" for name, value in scores.items()]
        if (
            about["metric"].startswith("2v2")
            and np.isfinite(result.score)
            and "n_people" not in about
        ):
            right = float(result.score) * about["n_pairs"]
            lines.append(f"right: {round(right, 1):.10g} of {about['n_pairs']} pairs")
    if "matrix_score" in result and result.matrix_score.ndim == 2:
        lines += [
            "",
            "Trained on the row's person, tested on the column's:",
            _text(result.matrix_score.to_pandas().T.reset_index()),
        ]
    if "feature_score" in result:
        lines += [
            "",
            "Most decodable features:",
            _text(best_features(result).head(10).reset_index()),
        ]
    return "\n".join(lines)


def _passages(result: xr.Dataset) -> list[str]:
    names = [name for name in ("passage_score", "pooled_passage_score") if name in result]
    pairs = result.attrs["n_passage_pairs"]
    return [
        f"{name}: {float(result[name].mean()):.3f} (mean; chance 0.5; {pairs} pairs)"
        for name in names
    ]


def _text(table: pd.DataFrame) -> str:
    return str(table.to_string(index=False, float_format="{:.3f}".format))
