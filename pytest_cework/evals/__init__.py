"""Behavioural evals: show an agent a skill and a situation, and grade what it decides."""
