"""Measure the suite on real bugs: put back what a commit fixed, and see whether a check fails."""
