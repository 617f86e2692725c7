"""One fold, from inputs to held-out predictions. Whatever is fitted sees training rows only."""
