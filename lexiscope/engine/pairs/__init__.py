"""Leave-two-out ridge in closed form. docs/methods.md derives the formulas."""
