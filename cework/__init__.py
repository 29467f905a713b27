"""The reference controller for ce-work cross-model execution."""
