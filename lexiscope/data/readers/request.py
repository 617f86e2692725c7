"""What a caller can say about the data that are to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    """
    word : str
        The column that holds the words, if it is not called "word". For epochs, and for a Raw's
        annotations, "event" takes the names of the events.
    trials : table
        A row per trial, or per event before rejection. Beside ``events``, the table of its words.
    events : table, TextGrid, or one of them per run
        Timed words, as ``read_words`` takes them, for continuous M/EEG and for fMRI runs.
    where : mapping
        Keep only the trials or events with these values: ``{"condition": ["a", "b"]}``.
    shift : float
        Seconds to add to the events' times to put them on the recording's clock.
    positions : table
        Each channel's x, y and z in mm, by name if the table has names, as BIDS electrodes do.
    columns : names
        For a table: columns of numbers that describe the trial and are not channels. Columns of
        text and usual names such as ``run`` and ``onset`` need no mention.
    tmin, tmax, baseline : seconds
        The epoch cut around each word of a Raw, by default -0.2 to 0.8 with no baseline. For an
        array ``tmin`` is the time of the first sample, and for a time series of the first scan.
    rate : float
        Samples a second: M/EEG is resampled to it, and an array is said to have it.
    inverse, method : MNE inverse operator or its file; str
        Project M/EEG to sources, by default with "dSPM".
    mesh : surface files, or an MNE source space
        The positions of sources and vertices, which spheres and clusters need.
    mask : image
        The voxels to read. By default, all that vary.
    tr : float
        Seconds between scans, where the file does not say.
    response, delay : "glm" or "mean"; seconds
        A trial's image is its coefficient in a GLM of its run (the default), or the mean of its
        scans, ``delay`` (4 s) later.
    nuisance, high_pass : a table per run; Hz
        Regressors and drift (below 1/128 Hz) that are removed from each run.
    subject, session, task, space : str
        What to read from a BIDS or fMRIPrep folder. Each is needed only if there is a choice.
    variable, dims, channels : str; names; names
        For arrays: the one to read, the order of its axes (trial, channel, time), and the names
        of its channels.
    """

    word: str | None = None
    trials: Any = None
    events: Any = None
    where: Mapping[str, Any] | None = None
    shift: float = 0.0
    positions: Any = None
    columns: Sequence[str] = ()
    tmin: float | None = None
    tmax: float | None = None
    baseline: tuple[float | None, float | None] | None = None
    rate: float | None = None
    inverse: Any = None
    method: str = "dSPM"
    mesh: Any = None
    mask: Any = None
    tr: float | None = None
    response: str = "glm"
    delay: float = 4.0
    nuisance: Any = None
    high_pass: float = 1 / 128
    subject: str | None = None
    session: str | None = None
    task: str | None = None
    space: str | None = None
    variable: str | None = None
    dims: Sequence[str] | None = None
    channels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name in ("rate", "tr"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise ValueError(f"{name} must be a positive number, not {value!r}.")
