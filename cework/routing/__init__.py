"""Who does the work, decided before anything is sent."""
