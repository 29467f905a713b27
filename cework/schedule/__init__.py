"""A whole plan: which unit goes next, and what to tell the caller."""
