"""Runs `lowdim demo` and `lowdim map` from an installed package. Requires only the cli extra."""

import json
import subprocess
import sysconfig
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as directory:
    program = Path(sysconfig.get_path("scripts"), "lowdim")
    subprocess.run([program, "demo"], cwd=directory, check=True)
    command = "map lowdim-demo.csv --label digit -o map.csv --plot map.html --json"
    summary = json.loads(subprocess.check_output([program, *command.split()], cwd=directory))
    assert summary["neighbor_recall"] > 0.5
    assert len(Path(directory, "map.csv").read_text().splitlines()) == 1798
    assert "deck.gl" in Path(directory, "map.html").read_text(encoding="utf-8")
