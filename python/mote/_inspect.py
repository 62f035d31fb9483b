"""Asks mote what a model declares, and what data it reads."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote._call import Reply, call


@dataclass
class Declaration:
    """See sampling/internal/source."""

    name: str
    block: str
    sizes: list[str] | None
    integer: bool
    observed: bool


@dataclass
class Inspection:
    """A model's declarations and data, by name. A column of words has the numbers of its levels."""

    declarations: dict[str, Declaration] = field(default_factory=dict)
    data: dict[str, NDArray[Any]] = field(default_factory=dict)

    def names_in(self, block: str) -> list[str]:
        """Returns the variables of one of Stan's blocks."""
        return [name for name, declaration in self.declarations.items() if declaration.block == block]


def inspect(model: Any, data: Any = None, **reading: Any) -> Inspection:
    """Checks a model's text, and reads its data. It compiles nothing."""
    return call("inspect", ["model"], {"model": model, "data": data, **reading}, _inspection, quiet=True)


def _inspection(reply: Reply) -> Inspection:
    declarations = {each["name"]: Declaration(**each) for each in reply.fields["declarations"] or ()}
    arrays = {array["name"]: np.array(reply.values(array)[0]) for array in reply.arrays}
    return Inspection(declarations, {name: arrays[name] for name in declarations if name in arrays})
