"""Writes the package's typed functions from the command's own flags: `make generate`.

So a new flag is a keyword at once, with its help for a docstring. `--check` only says whether the files are current.
"""

from __future__ import annotations

import keyword
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from mote._call import call

PACKAGE = Path(__file__).parent / "mote"
FAMILIES = {
    "markov": "Markov chains",
    "hmm": "Hidden Markov models, and switching regressions",
    "kalman": "Kalman filters, and the forecasting models that are built on them",
    "particle": "Particle filters, for nonlinear models that are given as formulas",
}

ROWS = ("Any", "_tables.rows", "An `Array` for an array, and otherwise a frame with the columns of the command's CSV.")
RECORD = ("Record", "Record", "A `Record` of the command's `--json`.")
FIT = ("Fit", "Fit", 'A `Fit`, in which `fit["beta"]` is [chain, draw, ...].')
# The type, the converter and the description of each result, by command or else by verb.
RESULTS = {
    "train": ("Run", "Run", "A `Run`, which serves as the path of its folder."),
    "sample": ("Any", "", "An `Array` in the data's layout, or a frame for a model of a table. Images are [N,C,H,W]."),
    "mcmc": FIT,
    "predict": FIT,
    "summary": FIT,
    "optimize": ("Any", "optimum", "A `Mode`, or with `laplace` a `Fit`."),
    "loo": ("Comparison", "Comparison", "A `Comparison`."),
    "draw": ("Array", "_tables.draws", "An `Array` [n] or [n, dimension]."),
    "particle fit": ("ParticleFit", "ParticleFit", "A `Fit`, whose `model` is at the posterior means."),
    "fit": ("Model", "Model._fitted", "A `Model`, with the figures of its fit."),
    "simulate": ("Array", "_tables.simulated", "An `Array` [series, time, ...], whose attrs hold any hidden states."),
    "filter": ROWS,
    "smooth": ROWS,
    "decode": ROWS,
    "forecast": ROWS,
}

PLAIN = {"string": "str", "int": "int", "uint64": "int", "float64": "float", "duration": "Duration"}
DRAWS = "Fit | Path"
# The keywords that take more than their flags do, by command and name, by family and name, or by name.
TYPES = {
    **dict.fromkeys(["data", "future", "inputs", "given", "labels", "test", "images", "noise", "observed"], "Data"),
    **dict.fromkeys(["checkpoint", "from_", "embeddings", "text_encoder", "vae", "preview_vae", "state"], "Path"),
    **dict.fromkeys(["image", "mask", "operator", "at"], "Data"),
    **{f"{command} data": "Variables | Sequence[Variables]" for command in ("mcmc", "optimize", "predict")},
    **{f"{command} data": "Variables | Sequence[Variables]" for command in ("density", "integrate")},
    **{f"{family} model": "Path | Mapping[str, Any] | Sequence[Any] | _models.Model" for family in FAMILIES},
    **dict.fromkeys(["over", "integrate proposal", "control", "set", "lora"], "Names | Mapping[str, Any]"),
    **dict.fromkeys(["train model", "recipe"], "Path | Mapping[str, Any]"),
    **dict.fromkeys(["integrate n", "max_n", "bound"], "float | str"),
    **dict.fromkeys(["train size", "sample size"], "int | str | tuple[int, int]"),
    **dict.fromkeys(["season", "quantiles"], "float | str | Sequence[float | str]"),
    **dict.fromkeys(["class_", "markov from_"], "int | str"),
    **dict.fromkeys(["predict draws", "summary draws"], DRAWS),
    "runs": f"{DRAWS} | Sequence[{DRAWS}] | Mapping[str, {DRAWS}]",
    "constants": "Variables | Sequence[Variables]",
    "init": "Variables | Mode | Sequence[Variables | Mode] | float",
    "model": "Path",
    "bench data": "Path",
    "out": "Path",
    "particle fit out": "Path | Sequence[Path]",
    "plot": "Path | bool",
    "header": "bool",
    "transform": "float | str",
    "range": "str | tuple[float, float]",
    "hmm states": "int | str | range",
    "markov states": "Sequence[int | str]",
}
# The flags' help speaks of files.
HELP = {
    "plot": "Draw the result to this .png or .svg, or with True in the notebook.",
    "header": "Whether a file's first row names its columns (default: as the rows show).",
    "progress": "Whether to show a progress bar (default: in a terminal or a notebook).",
    "init": "Start from these values of the parameters: a dict, a `Mode` or Stan's JSON, or a list with one for "
    "each chain. A number R starts the unconstrained values within R of 0.",
    "at": "The point: the unconstrained values, in Stan's order; or a dict of the parameters' own values.",
    "runs": "The fits, or the folders of their chains. A dict names them.",
    "constants": "Constants that the formula does not define: a dict, a frame or a file, or a list of those.",
    "set": "Fix parameters or change constants, as in {'rho': 0.9}.",
    "markov out": "Write the result to this file too.",
    "draw out": "Write the draws to this .csv, .tsv or .npy too.",
    "sample out": "Write the samples here too: a .png grid, a .npy, a .gif of the denoising, a .csv or a folder.",
    "predict draws": "A fit, or the folder of its chains from mote or CmdStan.",
    "summary draws": "A fit, or the folder of its chains from mote or CmdStan.",
    **{
        f"{family} data": "The series: an array, a list of them, a frame, a dict of columns or a file."
        for family in FAMILIES
    },
    **{
        f"{command} data": "The model's data: a dict, a frame, Stan's JSON or a table's file; or a list of those."
        for command in ("mcmc", "optimize", "predict", "density", "integrate")
    },
    **{
        f"{command} model": "A Stan program or a formula: its text, or a .stan or .mote file."
        for command in ("mcmc", "optimize", "predict", "density")
    },
}
OMITTED = {"help", "version", "json", "summary", "hidden"}
# These come second, with or without their names.
SECOND = {"mcmc": "data", "optimize": "data", "predict": "data", "density": "data", "integrate": "over"}

HEADER = '''\
"""{title}.

Written by python/generate.py from the command's flags: do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mote import _diffusion, _models, _tables
from mote._call import call
from mote._diffusion import Run
from mote._posterior import Comparison, Fit, Mode, ParticleFit, optimum
from mote._record import Array, Record
from mote._types import Data, Duration, Names, Path, Variables
'''


def name_of(flag: str) -> str:
    name = flag.replace("-", "_")
    return name + "_" if keyword.iskeyword(name) else name


def lookup(table: dict[str, str], command: str, name: str) -> str | None:
    keys = (f"{command} {name}", f"{command.split()[0]} {name}", name)
    return next((table[key] for key in keys if key in table), None)


def options_of(command: str, described: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns a command's options under their keywords, with those that need no name first."""
    options = [{**option, "name": name_of(option["name"])} for option in described["options"]]
    if command.split()[0] in FAMILIES:  # The series are the data, so the flag of that name needs another.
        options = [o | {"name": "constants"} if o["name"] == "data" and not o["positional"] else o for o in options]
    options.append({"name": "progress", "type": "tristate", "positional": False, "required": False, "default": ""})
    has_operand = any(option["positional"] for option in options)
    for option in options:
        takes_model_first = option["name"] == "model" and option["required"] and not has_operand
        is_second = option["name"] == SECOND.get(command) or (command == "train" and option["name"] == "data")
        option["unnamed"] = option["positional"] or takes_model_first or is_second
    return sorted((o for o in options if o["name"] not in OMITTED), key=lambda o: not o["unnamed"])


def parameter(command: str, option: dict[str, Any]) -> str:
    kind, name = option["type"], option["name"]
    if kind in ("bool", "tristate"):
        return f"{name}: bool = False" if kind == "bool" else f"{name}: bool | None = None"
    choices = [choice for choice in option["choices"].split(",") if choice]
    annotation = PLAIN[kind.removeprefix("[]")]
    if choices and annotation == "str":
        annotation = "Literal[" + ", ".join(f'"{choice}"' for choice in choices) + "]"
    if kind.startswith("[]"):
        annotation = "Names" if annotation == "str" else f"{annotation} | Sequence[{annotation}]"
    annotation = lookup(TYPES, command, name) or annotation
    return f"{name}: {annotation}" if option["required"] else f"{name}: {annotation} | None = None"


def help_of(command: str, option: dict[str, Any]) -> str:
    text = lookup(HELP, command, option["name"]) or option["help"]
    text = text.replace(" (default: CSV on standard output)", " too").replace("- is standard input", "")
    text = re.sub(r"[Rr]epeat it|repeatable", lambda m: "Give a list" if m[0][0] == "R" else "give a list", text)
    text = re.sub(r"--([a-z][a-z0-9-]*)", lambda flag: f"`{name_of(flag[1])}`", text)
    if option["default"] and "default" not in text:
        text = f"{text.removesuffix('.')} (default: {option['default']})."
    return text


def function(command: str, described: dict[str, Any], method: bool = False) -> str:
    """Returns the source of a command's function, or of its method of a model."""
    verb = command.split()[-1]
    returned, converter, description = RESULTS.get(command) or RESULTS.get(verb) or RECORD
    options = [o for o in options_of(command, described) if not method or o["name"] != "model"]
    parameters = ["self"] if method else []
    parameters += [parameter(command, o) for o in options if o["unnamed"]]
    parameters += ["*", *(parameter(command, o) for o in options if not o["unnamed"])]
    lines = [f"def {verb}(", *(f"    {p}," for p in parameters), f") -> {returned}:"]
    if method:
        lines.append(f'    """{described["help"]} See `mote.{command.replace(" ", ".")}`."""')
    else:
        lines += [f'    """{described["help"]}', "", "    Args:"]
        for option in options:
            text = f"{option['name']}: {help_of(command, option)}"
            lines += textwrap.wrap(text, 116, initial_indent=" " * 8, subsequent_indent=" " * 12)
        lines += ["", "    Returns:", f"        {description}", '    """']
    operands = "[" + ", ".join(f'"{o["name"]}"' for o in options if o["positional"]) + "]"
    arguments = f'"{command}", {operands}, {"_models.own(locals())" if method else "locals()"}'
    lines.append(
        f"    return call({arguments}, {converter})" if converter else f"    return _diffusion.sample({arguments})"
    )
    return textwrap.indent("\n".join(lines), "    " * method)


def module(title: str, definitions: list[str]) -> str:
    """Returns a file, with only the imports that its definitions use."""
    body, lines = "\n\n\n".join(definitions), []
    code = re.sub(r'""".*?"""|^class \w+', "", body, flags=re.DOTALL | re.MULTILINE)
    for line in HEADER.format(title=title).splitlines():
        if (found := re.fullmatch(r"(from (?!__future__)\S+ import )(.*)", line)) is None:
            lines.append(line)
        elif used := [name for name in found[2].split(", ") if re.search(rf"\b{name}\b", code)]:
            lines.append(found[1] + ", ".join(used))
    return "\n".join(lines) + "\n\n\n" + body + "\n"


def files() -> dict[str, str]:
    commands = dict(sorted(call("describe", [], {}, lambda reply: reply.fields).items()))
    alone = [function(name, c) for name, c in commands.items() if " " not in name and name != "completion"]
    sources = {"_commands.py": module("The commands that have no verbs", alone)}
    for family, title in FAMILIES.items():
        verbs = {name: c for name, c in commands.items() if name.startswith(family + " ")}
        model = 'class Model(_models.Model):\n    """A model from `fit` or `load`, or from what its file would hold."""'
        methods = [function(name, c, method=True) for name, c in verbs.items() if name != f"{family} fit"]
        definitions = ["\n\n".join([model, *methods]), *(function(name, c) for name, c in verbs.items())]
        sources[f"{family}.py"] = module(title, [*definitions, "load = Model.load"])
    return sources


def main() -> None:
    for name, source in files().items():
        if "--check" not in sys.argv:
            (PACKAGE / name).write_text(source, encoding="utf-8")
        elif (PACKAGE / name).read_text(encoding="utf-8") != source:
            sys.exit(f"python/mote/{name} is stale: run make generate")


if __name__ == "__main__":
    main()
