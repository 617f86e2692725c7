"""Word to brain."""
