"""The shape of everything that a check judges, from which ``cework-check schema`` prints."""
