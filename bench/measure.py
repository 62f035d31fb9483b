"""One side's time and answer on a row."""

import json
from dataclasses import dataclass

import numpy as np
from peer import Array

UNMIXED = 1.1  # R-hat, from which the chains of a run contradict each other (Gelman and Rubin, 1992)


@dataclass
class Measure:
    name: str
    seconds: float
    megabytes: float = 0  # the peak of the process
    draws_a_second: float | None = None
    answer: Array = ()
    errors: Array = None  # standard errors of the answer
    rhat: float = 1  # the greatest of a sampler's
    in_a_call: float = 0  # draws a second of a sampler's call, where the others are of its whole command

    @staticmethod
    def parse(line: str, megabytes: float = 0) -> "Measure":
        """Reads a line of `mote bench --json`, or of a peer's script."""
        r = json.loads(line)
        answer = r.get("answer", ())
        return Measure(r["device"], r["seconds"], megabytes, r.get("ess_per_second"), answer, r.get("errors"))

    def speed(self) -> float:
        return 1 / self.seconds if self.draws_a_second is None else self.draws_a_second

    def agrees(self, peer: "Measure") -> bool:
        """To rounding, and to six standard errors. mote may report more than the peer does, but not less."""
        count = len(peer.answer)
        if len(self.answer) < count or (count == 0 and len(self.answer) > 0):
            return False
        theirs = np.broadcast_to(0 if peer.errors is None else peer.errors, count)
        ours = theirs if self.errors is None else np.broadcast_to(self.errors, len(self.answer))[:count]
        allowed = 1e-7 * np.maximum(np.abs(peer.answer), 1) + 6 * np.hypot(ours, theirs)
        return bool(np.all(np.abs(np.subtract(self.answer[:count], peer.answer)) <= allowed))

    def disputed_by(self, peers: list["Measure"]) -> list["Measure"]:
        """The peers that show this answer to be wrong. Chains that disagree with each other have no valid standard
        error, so their word counts only if no other peer agrees. Nothing is forgiven for the R-hat of this side."""
        against = [peer for peer in peers if not self.agrees(peer)]
        return against if len(against) == len(peers) else [peer for peer in against if peer.rhat < UNMIXED]

    def __str__(self) -> str:
        if self.draws_a_second:
            return f"{three_digits(self.draws_a_second)}/s"
        scale, unit = next(u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if self.seconds >= u[0] or u[0] == 1e-6)
        return f"{three_digits(self.seconds / scale)} {unit}"


def middle(runs: list[Measure]) -> Measure:
    return sorted(runs, key=Measure.speed)[len(runs) // 2]


def three_digits(x: float) -> str:
    return f"{float(f'{x:.3g}'):,.10g}"
