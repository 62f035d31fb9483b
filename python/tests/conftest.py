import json
import subprocess
from pathlib import Path

import pytest

from mote import _binary

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture
def command():
    """Runs mote itself. With --json among the arguments, it returns that."""

    def run(*args):
        output = subprocess.run([_binary.path(), *map(str, args)], capture_output=True, text=True, check=True).stdout
        return json.loads(output) if "--json" in args else output

    return run
