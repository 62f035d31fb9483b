"""The rows of `make bench`. A row with no floor of its own must not be behind its peer, and aims at twice its speed."""

from dataclasses import dataclass

Target = tuple[float, float]  # floor and goal
AHEAD: Target = (1, 2)


@dataclass
class Row:
    suite: str
    work: str
    input: str
    mote: str  # its arguments
    peers: list[str]  # a script and its arguments, for each process
    floor: float
    goal: float
    torch: bool = False
    library: str = ""  # of a whole command's peer
    memory: Target | None = None


def unet(workload: str, model: str, batch: int, target: Target = AHEAD, memory: Target | None = None) -> Row:
    """Compiling takes PyTorch minutes, so only the rows with a floor of their own try it."""
    work = f"{workload} --model {{root}}/bench/models/{model}.json --batch {batch}"
    variants = ["eager", "channels_last"] + ["compiled"] * (target != AHEAD)
    peers = [f"torch_unet.py {work} --variant {variant}" for variant in variants]
    return Row("unet", workload, f"{model}, batch {batch}", f"bench {work} --json", peers, *target, True, memory=memory)


def sized(suite: str, workload: str, batch: int, length: int, size: int, target: Target = AHEAD) -> Row:
    work = f"{workload} --batch {batch} --length {length} --size {size}"
    sizes = f"{batch:,} × {length:,} × {size:,}"
    return Row(suite, workload, sizes, f"bench {work} --json", [f"{suite}_peers.py {work}"], *target)


def nuts(formula: str, data: str, chains: int, target: Target = AHEAD) -> Row:
    work = f"nuts --model {{root}}/{formula}.mote --data {data} --batch {chains}"
    name = f"{formula.split('/')[-1]}, {chains} chains"
    return Row("nuts", "nuts", name, f"bench {work} --json", [f"montecarlo_peers.py {work}"], *target)


def command(work: str, about: str, flags: str, library: str, peer: str) -> Row:
    script = "torch_commands.py" if library == "diffusers" else "command_peers.py"
    mote, peers = f"{work} {flags}", [f"{script} {peer}"]
    return Row("commands", f"`mote {work}`", about, mote, peers, *AHEAD, library == "diffusers", library)


SCHOOLS = "examples/eight_schools", "{root}/examples/eight_schools.json"
KIDIQ = "examples/kidiq", "{posteriordb}/kidiq.data.json"
NILE, VOLATILITY = "{root}/examples/nile.csv", "{root}/examples/volatility"
SMALL_UNET = "{root}/bench/models/mnist-small.json"

ROWS = [
    unet("train", "mnist-small", 64, (2, 3), memory=(2, 3)),
    unet("sample", "mnist-small", 64, (2, 3)),
    unet("sample", "mnist-small", 1, (3, 6)),
    unet("train", "cifar-ddpm", 8, (1.5, 2.5)),
    unet("sample", "cifar-ddpm", 4, (1.5, 2.5)),
    unet("train", "wide-48", 37),
    unet("sample", "oblong-80", 13),
    unet("sample", "narrow-24", 101),
    unet("train", "text-small", 64),
    sized("series", "stationary", 1, 1, 1000),
    sized("series", "stationary", 1, 1, 8),
    sized("series", "hmm_smooth", 1024, 1000, 16, (5, 10)),
    sized("series", "hmm_smooth", 3000, 217, 6),
    sized("series", "hmm_smooth", 64, 1000, 256),
    sized("series", "hmm_smooth", 1, 1_000_000, 16),
    sized("series", "hmm_smooth", 1, 2000, 64),
    sized("series", "hmm_smooth", 1, 100, 2),
    sized("series", "hmm_viterbi", 1024, 1000, 16, (4, 10)),
    sized("series", "hmm_viterbi", 3000, 217, 6),
    sized("series", "hmm_viterbi", 64, 1000, 256),
    sized("series", "hmm_viterbi", 1, 1_000_000, 2),
    sized("series", "hmm_viterbi", 1, 100, 2),
    sized("series", "hmm_fit", 256, 1000, 16),
    sized("series", "hmm_fit", 1, 100, 2),
    sized("series", "kalman", 1024, 1000, 4, (10, 25)),
    sized("series", "kalman", 3000, 217, 6),
    sized("series", "kalman", 32, 1000, 32),
    sized("series", "kalman", 1, 1_000_000, 2),
    sized("series", "kalman", 1, 100, 2),
    sized("series", "kalman_arma", 1, 1000, 26),
    sized("series", "kalman_arma", 1, 520, 106),
    sized("montecarlo", "particle", 16, 200, 8192, (4, 10)),
    sized("montecarlo", "particle", 512, 200, 256),
    sized("montecarlo", "particle", 2, 20, 1_000_000),
    sized("montecarlo", "particle", 1, 100, 1000),
    sized("montecarlo", "metropolis", 1024, 2000, 10, (8, 20)),
    sized("montecarlo", "metropolis", 300, 1500, 37),
    sized("montecarlo", "metropolis", 1, 200_000, 10),
    sized("montecarlo", "draw", 1, 10_000_000, 1),
    sized("montecarlo", "draw", 1, 100, 1),
    sized("montecarlo", "sobol", 1, 1 << 20, 32, (2, 4)),
    sized("montecarlo", "sobol", 1, 1 << 20, 5),
    sized("montecarlo", "sobol", 1, 4096, 2),
    sized("montecarlo", "integrate_plain", 1, 1 << 22, 8),
    # No floor: this peer is a bare expression with no checks, and the two are level to within a timing's noise.
    sized("montecarlo", "integrate_plain", 1, 4096, 2, (0, 2)),
    sized("montecarlo", "integrate_sobol", 1, 1 << 22, 8),
    sized("montecarlo", "integrate_sobol", 1, 4096, 2),
    sized("montecarlo", "diagnose", 1000, 1000, 1),
    nuts(*SCHOOLS, 4, (3, 10)),
    nuts(*SCHOOLS, 256, (3, 10)),
    nuts(*KIDIQ, 4, (3, 10)),
    nuts(*KIDIQ, 256, (3, 10)),
    nuts("bench/models/logistic", "{inputs}/logistic-100000.json", 4),
    nuts("bench/models/predictors", "{inputs}/predictors-150.json", 4),
    nuts("bench/models/hierarchy", "{inputs}/hierarchy-10000.json", 4),
    command(
        "train",
        "mnist-small, 50 steps",
        f"--data {{inputs}}/images-2000.npy --model {SMALL_UNET} --steps 50 --out run",
        "diffusers",
        f"train {{inputs}}/images-2000.npy {SMALL_UNET} 50",
    ),
    command(
        "sample",
        "64 guided digits",
        "{root}/diffusion/digits/model --guidance 2 --out digits.png",
        "diffusers",
        "sample {root}/diffusion/digits/model",
    ),
    command(
        "markov fit",
        "2 million rows",
        "{inputs}/visits-2000000.csv --series user --out chain.json",
        "pandas",
        "markov_fit {inputs}/visits-2000000.csv",
    ),
    command("hmm fit", "the Nile", f"{NILE} --states 2 --out model.json", "hmmlearn", f"hmm_fit {NILE}"),
    *(
        command(
            "hmm decode",
            f"{rows:,} rows, to CSV",
            f"{{inputs}}/walks-{rows}.csv --model {{inputs}}/regimes-3.json --series id --out states.csv",
            "hmmlearn",
            f"hmm_decode {{inputs}}/walks-{rows}.csv {{inputs}}/regimes-3.json",
        )
        for rows in (500_000, 5_000_000)
    ),
    command("kalman smooth", "the Nile, fit and plot", f"{NILE} --plot nile.png", "statsmodels", f"kalman_plot {NILE}"),
    *(
        command(
            "kalman smooth",
            f"{rows:,} rows, to CSV",
            f"{{inputs}}/walks-{rows}.csv --model {{inputs}}/level-1.json --series id --out levels.csv",
            "statsmodels",
            f"kalman_smooth {{inputs}}/walks-{rows}.csv",
        )
        for rows in (200_000, 2_000_000)
    ),
    command(
        "particle filter",
        "volatility, 10,000 particles",
        f"{VOLATILITY}.csv --model {VOLATILITY}.mote --particles 10000 --out states.csv",
        "NumPy",
        f"particle_filter {VOLATILITY}.csv",
    ),
    command(
        "mcmc", "eight schools", f"{{root}}/{SCHOOLS[0]}.mote --data {SCHOOLS[1]}", "NumPyro", f"mcmc {SCHOOLS[1]}"
    ),
    command(
        "integrate",
        "2²⁰ Sobol points",
        "'exp(-x^2 - y^2)' --over x=0:1 --over y=0:1 --method sobol --n 1048576",
        "SciPy",
        "integrate",
    ),
    *(
        command(
            "draw", f"{n:,} gammas, to {kind}", f"'gamma(2, 3)' --n {n} --out x.{kind}", "NumPy", f"draw {n} {kind}"
        )
        for n, kind in ((1_000_000, "csv"), (10_000_000, "npy"))
    ),
]
