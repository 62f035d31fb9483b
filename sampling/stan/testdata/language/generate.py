"""Writes expected.json: what CmdStan computes of model.stan at two points. Usage: generate.py CMDSTAN_FOLDER"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def table(path: Path) -> list[dict[str, str]]:
    header, *rows = (line.split(",") for line in path.read_text().splitlines() if not line.startswith("#"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shutil.copytree(HERE, work, dirs_exist_ok=True)
        flags = ["O=0", f"STANCFLAGS=--include-paths={work}"]
        flags += [f"CXX={path}" for path in Path(sys.prefix).glob("bin/*-conda-*-c++")]  # conda's CmdStan has its own
        subprocess.run(["make", "-C", sys.argv[1], *flags, work / "model"], check=True)

        def run(*words: str) -> list[dict[str, str]]:
            files = ["data", "file=data.json", "output", "sig_figs=17", "diagnostic_file=free.csv"]
            subprocess.run([work / "model", *words, *files], cwd=work, check=True)
            return table(work / "output.csv")

        def case(seed: int) -> dict[str, object]:
            (draw,) = run("sample", "num_warmup=30", "num_samples=1", "random", f"seed={seed}")
            (free,) = table(work / "free.csv")
            states = [float(x) for name, x in free.items() if not name.endswith("__")]
            point = states[: len(states) // 3]  # The momentum and the gradient follow.
            (work / "point.json").write_text(json.dumps({"params_r": point}))
            density, *gradient = map(float, run("log_prob", "unconstrained_params=point.json")[0].values())
            names[:] = [name for name in draw if not name.endswith("__")]
            return {"point": point, "density": density, "gradient": gradient, "draw": [draw[name] for name in names]}

        names: list[str] = []
        cases = [case(1), case(2)]
    (HERE / "expected.json").write_text(json.dumps({"names": names, "cases": cases}) + "\n")


if __name__ == "__main__":
    main()
