"""What a run records, where that is kept, and how it is found again."""
