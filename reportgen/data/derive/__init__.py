"""From the rows as they were saved to the study's table: labels, formulas, and one row for each id."""
