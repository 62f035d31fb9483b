"""Gives Hatchling the package's version, and the program that internal/release builds.

MOTE_TARGET names a build of `make dist`, such as darwin-arm64 or linux-amd64-cuda. The default is this machine's.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags
from packaging.version import Version
from setuptools_scm import get_version

ROOT = Path(__file__).resolve().parent.parent
TARGET = os.environ.get("MOTE_TARGET", "")
CUDA = TARGET.endswith("-cuda")


def describe() -> str:
    """Returns the version of the commit. An sdist has its own, and does not ask."""
    command = "git describe --dirty --tags --long --match v[0-9]*"  # Go too takes no other tag for a version.
    version: str = get_version(ROOT, git_describe_command=command, fallback_root=ROOT, fallback_version="0.0.0")
    if CUDA:
        version += ".cuda" if "+" in version else "+cuda"
    return version


def go_host() -> str:
    """Checks that Go is new enough, and returns its machine as a target."""
    least = re.findall(r"(?m)^go (\S+)", (ROOT / "go.mod").read_text())[0]
    need = f"Building mote needs Go {least} or later, from https://go.dev/dl"
    if not shutil.which("go"):
        sys.exit(f"{need}, but there is no `go` on the PATH.")
    # In the module, Go fetches a newer toolchain if it may.
    said = subprocess.run(["go", "version"], cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout.strip()
    found = re.search(r"go(\d+(?:\.\d+)+).* (\w+)/(\w+)$", said)
    if not found or Version(found[1]) < Version(least):
        sys.exit(f"{need}, but `go version` says {said!r}.")
    return f"{found[2]}-{found[3]}"


def build_program(folder: Path) -> str:
    """Writes the program and its licences, and returns their platform tags."""
    host = go_host()
    if CUDA:  # The Makefile knows how to find the toolkit.
        command = ["make", "--silent", "--no-print-directory", "cuda-program", f"FOLDER={folder}", f"TARGET={TARGET}"]
    else:
        command = ["go", "run", "./internal/release", "-unpacked", str(folder), TARGET or host]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit("mote's program could not be built, for the reason above.")
    # Python's own tag also serves a system that has no release, and a Python that runs under emulation.
    return done.stdout.split()[-1] if TARGET else next(iter(platform_tags()))


class Program(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            build_program(ROOT / "python/mote/bin")
            return
        build_data["tag"] = "py3-none-" + build_program(Path(self.scratch.name))
        build_data["pure_python"] = False
        build_data["force_include"][self.scratch.name] = "mote/bin"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
