"""Whole analyses made of the other parts: published protocols and the demo."""
