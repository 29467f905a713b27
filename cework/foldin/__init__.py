"""Bringing a result into the checkout: verified and committed, or undone."""
