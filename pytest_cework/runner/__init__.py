"""Turns a pytest run of any of our suites, on one machine or several, into a report."""
