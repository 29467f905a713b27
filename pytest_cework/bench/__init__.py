"""``cework-check bench``: what a controller costs, beside another and beside bare git."""
