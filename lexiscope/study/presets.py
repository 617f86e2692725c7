"""Published protocols, as arguments of the general analyses."""

from typing import Any

from lexiscope.data.messages import check_option
from lexiscope.data.windows import Windows

_PRESETS: dict[str, dict[str, Any]] = {
    "sudre": {
        "windows": Windows(width=0.05),
        "folds": "pairs",
        "metric": "2v2-euclidean",
        "by_feature": True,
    },
    "fyshe": {
        "windows": Windows(width=0.1, step=0.01),
        "folds": "pairs",
        "metric": "2v2-cosine",
        "tail": "both",
    },
}


def preset(name: str, **changes: Any) -> dict[str, Any]:
    """The arguments of a published protocol, as in ``decode(data, features, **preset("sudre"))``.

    docs/methods.md says where each differs from its paper.
    """
    check_option("preset", name, _PRESETS)
    return _PRESETS[name] | changes
