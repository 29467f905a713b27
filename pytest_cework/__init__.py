"""A pytest plugin that proves or refutes a ce-work controller."""
