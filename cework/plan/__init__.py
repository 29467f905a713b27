"""Reading a plan: its units, their scope, their waves and their packets."""
