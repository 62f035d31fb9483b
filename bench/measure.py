"""One side's time and answer on a row."""

import json
from dataclasses import dataclass

import numpy as np
from peer import Array


@dataclass
class Measure:
    name: str
    seconds: float
    megabytes: float = 0  # the peak of the process
    draws_a_second: float | None = None
    answer: Array = ()
    errors: Array = None  # standard errors of the answer
    names: tuple[str, ...] = ()  # of its elements, if they may be in another order than mote's

    @staticmethod
    def parse(line: str, megabytes: float = 0) -> "Measure":
        """Reads a line of `mote bench --json`, or of a peer's script."""
        r = json.loads(line)
        answer, names = r.get("answer", ()), tuple(r.get("names", ()))
        return Measure(r["device"], r["seconds"], megabytes, r.get("ess_per_second"), answer, r.get("errors"), names)

    def speed(self) -> float:
        return self.draws_a_second or 1 / self.seconds

    def agrees(self, peer: "Measure") -> bool:
        """To rounding, and to six standard errors. mote may report more than the peer does, but not less."""
        count = len(peer.answer)
        if len(self.answer) < count or (count == 0 and len(self.answer) > 0):
            return False
        theirs = np.broadcast_to(0 if peer.errors is None else peer.errors, count)
        ours = theirs if self.errors is None else np.broadcast_to(self.errors, len(self.answer))[:count]
        allowed = 1e-7 * np.maximum(np.abs(peer.answer), 1) + 6 * np.hypot(ours, theirs)
        return bool(np.all(np.abs(np.subtract(self.answer[:count], peer.answer)) <= allowed))

    def __str__(self) -> str:
        if self.draws_a_second:
            return f"{three_digits(self.draws_a_second)}/s"
        scale, unit = next(u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if self.seconds >= u[0] or u[0] == 1e-6)
        return f"{three_digits(self.seconds / scale)} {unit}"


def three_digits(x: float) -> str:
    return f"{float(f'{x:.3g}'):,.10g}"
