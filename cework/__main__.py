"""``python -m cework``."""

from cework.cli import main

main()
