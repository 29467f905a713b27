"""Print pip constraints that hold each run-time dependency at its lower bound.

What those depend on in turn stays as constraints.txt pins it.
"""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def main() -> None:
    pins = {}
    for line in (ROOT / "constraints.txt").read_text().split():
        name, version = line.split("==")
        pins[canonical(name)] = version
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in project["dependencies"]:
        bound = re.match(r"([\w.-]+)[^;]*>=\s*([\w.]+)", requirement)
        if not bound:
            sys.exit(f"pyproject.toml: {requirement!r} needs a lower bound, as NAME>=VERSION")
        pins[canonical(bound[1])] = bound[2]
    for name, version in pins.items():
        print(f"{name}=={version}")


if __name__ == "__main__":
    main()
