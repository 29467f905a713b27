import sys

from pytest_cework.cli import main

sys.exit(main())
