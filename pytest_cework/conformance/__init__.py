"""The checks. Each judges a controller from outside, under the clauses that it is marked with."""
