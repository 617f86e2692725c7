"""Brain to word."""
