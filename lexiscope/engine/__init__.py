"""Array mathematics only. Functions take their namespace (NumPy or torch) from their input."""
