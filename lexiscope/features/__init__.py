"""Words to numbers. A feature table is a DataFrame indexed by word, with a column per feature."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
