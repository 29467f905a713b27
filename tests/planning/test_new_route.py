import shutil
import sys
from pathlib import Path

import cework
from pytest_cework.conformance.planning import Host
from pytest_cework.harness.repos import PLAN

ACME = """
from msgspec.structs import replace

from cework.routes import codex

ROUTES = [replace(codex.ROUTES[0], name="acme", target="acme", harness="acme")]
"""


def test_a_route_is_added_by_one_file_and_a_receipt(cework_lab, tmp_path):
    package = shutil.copytree(Path(cework.__file__).parent, tmp_path / "cework")
    (package / "routes/acme.py").write_text(ACME)
    host = Host(cework_lab)

    def run():
        argv = [
            sys.executable,
            "-m",
            "cework",
            "run",
            PLAN,
            "--use=acme",
            "--verify=true",
            "--json",
        ]
        env = {"PYTHONPATH": str(tmp_path)}
        return host.controller.execute(argv, cwd=host.repo.path, env=env).result()

    assert "acme has no capability receipt" in run()["reason"]
    receipt = (package / "receipts/codex.json").read_text()
    (package / "receipts/acme.json").write_text(receipt.replace('"codex"', '"acme"'))
    assert run().expect("RUN_VERIFIED")["actual_route"] == "acme"
