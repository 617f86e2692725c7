"""Only a linear model has weights to show or save."""

from typing import Any

from lexiscope.models.base import LinearModel

_OTHERS = ("LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis")


def check_linear(model: Any) -> None:
    """Raise a ValueError unless the model is one of ours or of scikit-learn's linear ones."""
    ours = isinstance(model, LinearModel) and not getattr(model, "zscore_images", False)
    theirs = type(model).__module__.startswith("sklearn.linear_model")
    if not ours and not theirs and type(model).__name__ not in _OTHERS:
        raise ValueError(f"This needs a linear model, such as Ridge(), and {model!r} is not one.")
