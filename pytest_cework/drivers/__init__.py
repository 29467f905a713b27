"""Drivers: the only way in which a check reaches a controller."""
