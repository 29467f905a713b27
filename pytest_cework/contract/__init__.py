"""What a controller is held to: the clauses, and the ways in which one can end."""
