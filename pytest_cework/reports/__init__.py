"""One result model (`model`), and every form in which people and programs see it."""
