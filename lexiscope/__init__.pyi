from . import features as features
from .crossval.compute import Compute as Compute
from .data import datasets as datasets
from .data import simulate as simulate
from .data.export import to_epochs as to_epochs
from .data.export import to_evoked as to_evoked
from .data.readers import read as read
from .data.recording import recording as recording
from .data.store import load as load
from .data.store import save as save
from .data.windows import Windows as Windows
from .decoders.composition import compare_compositions as compare_compositions
from .decoders.composition import decode_phrases as decode_phrases
from .decoders.decode import decode as decode
from .decoders.generalize import generalize as generalize
from .models.classifiers import LDA as LDA
from .models.classifiers import Logistic as Logistic
from .models.ridge import Ridge as Ridge
from .study.demo import demo as demo
from .study.presets import preset as preset
from .viz.plot import plot as plot
from .viz.plot import save_figure as save_figure
from .viz.summary import best_features as best_features
from .viz.summary import summary as summary

__version__: str
