"""``cework-check matrix``: which agent CLIs may be trusted with a unit."""
