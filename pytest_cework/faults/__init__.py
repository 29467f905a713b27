"""Fault injection that needs no help from the program under test."""
