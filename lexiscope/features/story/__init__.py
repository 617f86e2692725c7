"""Features of running text. Each table has a row for every row of the timed words."""
