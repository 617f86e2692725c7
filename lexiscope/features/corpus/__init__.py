"""Features from a user's own text, which is streamed in blocks and never held whole."""
