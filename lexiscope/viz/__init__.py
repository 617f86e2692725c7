"""Results as figures and text."""
