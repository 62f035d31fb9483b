"""Finds the program that does mote's work."""

import os
import sys


def path() -> str:
    """Returns the absolute path of the program: `$MOTE_BINARY` if that is set, or else the package's own."""
    if named := os.environ.get("MOTE_BINARY"):
        program = os.path.abspath(os.path.expanduser(named))
        advice = "set MOTE_BINARY to mote's program, or unset it"
    else:
        name = "mote.exe" if sys.platform == "win32" else "mote"
        program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", name)
        advice = "run `pip install .` or `pip install -e .` in mote's clone, or name a build of yours in MOTE_BINARY"
    if not os.path.isfile(program):
        raise FileNotFoundError(f"there is no file {program}: {advice}")
    if not os.access(program, os.X_OK):
        raise PermissionError(f"{program} is not executable: {advice}")
    return program
