"""Reads and writes CmdStan's files."""

from __future__ import annotations

import glob
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mote import _columns
from mote._call import call
from mote._errors import MissingFileError, UsageError
from mote._join import Draws
from mote._posterior import Fit
from mote.cmdstanpy._fits import CmdStanMCMC


def from_csv(path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], method: str | None = None) -> CmdStanMCMC:
    """Reads the chains that CmdStan or mote wrote: a folder, a pattern with *, a file, or a list of files."""
    files = _chain_files(path)
    settings = [_settings(file) for file in files]
    for found in (method or "sample", *(each.get("method", "sample") for each in settings)):
        if found != "sample":
            raise UsageError(f"mote reads the files of the method sample, and not of {found}")
    chains = [call("summary", ["draws"], {"draws": file}, Fit, quiet=True) for file in files]
    for file, chain in zip(files, chains, strict=True):
        if (chain.names, chain.draws) != (chains[0].names, chains[0].draws):
            raise UsageError(f"{file} has other columns than {files[0]}, or another count of draws")
    first, layout = settings[0], dict(chains[0]._layout)
    for key, setting in (("Warmup", "num_warmup"), ("Thin", "thin"), ("MaxDepth", "max_depth"), ("Seed", "seed")):
        layout[key] = int(first.get(setting, layout[key]))
    name = layout["Model"] = first.get("model", layout["Model"]).removesuffix("_model")
    fit = Draws(layout, np.concatenate([chain._values for chain in chains])).summarised()
    result = CmdStanMCMC(name, fit, fixed_param=first.get("algorithm") == "fixed_param")
    result._files = files
    return result


from_output_files = from_csv


def _chain_files(path: Any) -> list[str]:
    if not isinstance(path, str | os.PathLike):
        files = [os.fspath(file) for file in path]
    elif os.path.isfile(path := os.path.expanduser(path)):
        files = [path]
    else:
        files = glob.glob(os.path.join(glob.escape(path), "*.csv") if os.path.isdir(path) else path)
        files.sort(key=lambda file: (len(file), file))
    files = [os.path.abspath(file) for file in files if not file.endswith((".json", ".txt"))]
    if not files or not all(map(os.path.isfile, files)):
        raise MissingFileError(f"there are no files of chains at {path}")
    return files


def _settings(file: str) -> dict[str, str]:
    """Returns those in the comments before a file's header."""
    with open(file, encoding="utf-8-sig", errors="replace") as lines:
        head = "".join(itertools.takewhile(lambda line: line.startswith("#"), lines))
    return dict(re.findall(r"^#\s*(\w+) *= *(\w+)", head, re.MULTILINE))


def write_stan_json(path: str | os.PathLike[str], data: Mapping[str, Any]) -> None:
    """Writes data as Stan's JSON, in which a tuple is an object."""
    Path(path).write_text(json.dumps(_plain(data)))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        value = {str(i): part for i, part in enumerate(value, 1)}
    if isinstance(value, Mapping):
        return {name: _plain(x) for name, x in value.items()}
    if isinstance(value, list):
        return [_plain(x) for x in value]
    array = _columns.as_array(value)
    return (array.astype(int) if array.dtype == bool else array).tolist()
