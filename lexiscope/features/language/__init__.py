"""Activations of language and speech models. These need the extra ``lexiscope[torch]``."""
