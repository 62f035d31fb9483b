"""The rows of `make bench`. A row with no floor of its own must not be behind its peer, and aims at twice its speed."""

from dataclasses import dataclass, replace

import answers

Target = tuple[float, float]  # floor and goal
AHEAD: Target = (1, 2)
PYTHON_COST = 1.25  # the most time that a call from Python may take, beside Go's
FROM_PYTHON = "hmm_smooth hmm_viterbi kalman kalman_dense particle draw sobol integrate_plain integrate_sobol"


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
    answer: answers.Reader | None = None  # of a whole command, on either side
    network: str = ""  # the network whose output and gradients are checked against diffusers
    posteriordb: bool = False  # it counts toward the median of its suite
    python: str = ""  # the arguments of python_calls.py, if the package is timed too


def unet(workload: str, model: str, batch: int, target: Target = AHEAD) -> Row:
    """Compiling takes PyTorch minutes, so only the rows with a floor of their own try it."""
    work = f"{workload} --model {{root}}/bench/models/{model}.json --batch {batch}"
    variants = ["eager", "channels_last"] + ["compiled"] * (target != AHEAD)
    variants += ["onnxruntime", "openvino"] * (workload == "sample")
    peers = [f"torch_unet.py {work} --variant {variant}" for variant in variants]
    return Row("unet", workload, f"{model}, batch {batch}", f"bench {work} --json", peers, *target, True, network=model)


def latent(workload: str, batch: int = 1, size: int = 64, bf16: bool = False, target: Target = AHEAD) -> Row:
    """A network of Stable Diffusion 1.5. ONNX Runtime has no bf16 on a CPU."""
    work = f"{workload} --model {{inputs}}/sd15 --batch {batch} --size {size}" + " --bf16" * bf16
    exports = ["openvino"] + ["onnxruntime"] * (not bf16)
    variants = ["channels_last", *["compiled"] * (target != AHEAD), *exports]
    peers = [f"latent_peers.py {work} --variant {v}" for v in [f"{e} --export" for e in exports] + variants]
    about = f"SD 1.5, {size}×{size} latents, batch {batch}" + ", bf16" * bf16
    return Row("latent", workload, about, f"bench {work} --json", peers, *target, True)


def sized(suite: str, workload: str, batch: int, length: int, size: int, target: Target = AHEAD) -> Row:
    work = f"{workload} --batch {batch} --length {length} --size {size}"
    sizes = f"{batch:,} × {length:,} × {size:,}"
    row = Row(suite, workload, sizes, f"bench {work} --json", [f"{suite}_peers.py {work}"], *target)
    return replace(row, python=work) if workload in FROM_PYTHON.split() else row


def nuts(formula: str, data: str, chains: int = 4) -> Row:
    """One call of the library, beside the samplers that are called from Python."""
    work = f"nuts --model {{root}}/{formula}.mote --data {data} --batch {chains}"
    name = f"{formula.split('/')[-1]}, {chains} chains"
    peers = [f"nuts_peers.py {work} --peers {peer}" for peer in ("stanli", "nutpie", "NumPyro")]
    standard = chains == 4 and (formula, data) in POSTERIORDB
    return Row("nuts", "nuts", name, f"bench {work} --json", peers, *EACH_POSTERIOR, posteriordb=standard)


def mcmc(formula: str, data: str) -> Row:
    """The whole command with its CSV files, beside CmdStan's."""
    mote = f"mcmc {{root}}/{formula}.mote --data {data} --out chains/ --json"
    peers = [f"nuts_peers.py nuts --model {formula} --data {data} --peers CmdStan"]
    name, standard = f"{formula.split('/')[-1]}, 4 chains", (formula, data) in POSTERIORDB
    return Row("mcmc", "`mote mcmc`", name, mote, peers, *EACH_POSTERIOR, posteriordb=standard)


def stan(name: str) -> Row:
    """The whole command on a program of posteriordb. Only the median has a floor, but no row may be behind CmdStan."""
    model, data = f"{{data}}/stan/{name}/model.stan", f"{{data}}/stan/{name}/data.json.gz"
    mote = f"mcmc {model} --data {data} --out chains/ --json"
    return Row("stan", "`mote mcmc`, Stan", name, mote, [], 0, EACH_POSTERIOR[1], posteriordb=True)


def command(work: str, about: str, flags: str, library: str, peer: str, answer: answers.Reader | None) -> Row:
    """Two trainers start from different weights, so `train` has the check of its network in place of an answer."""
    script = "torch_commands.py" if library == "diffusers" else "command_peers.py"
    mote, peers, network = f"{work} {flags}", [f"{script} {peer}"], "" if answer else "mnist-small"
    torch = library == "diffusers"
    return Row("commands", f"`mote {work}`", about, mote, peers, *AHEAD, torch, library, answer, network)


def arima(preset: str, series: int, tolerance: float) -> Row:
    data, about = f"{{inputs}}/airline-{series}.csv", f"{series:,} series, `{preset}`"
    flags, peer = f"{data} --preset {preset} --steps 12 --out forecasts.csv", f"arima_forecast {data} {preset}"
    row = command("kalman forecast", about, flags, "statsforecast", peer, answers.forecasts(tolerance))
    return replace(row, floor=20, goal=100)


EACH_POSTERIOR: Target = (1, 3)
MEDIAN_POSTERIOR: Target = (10, 30)
POSTERIORDB = [
    ("examples/eight_schools", "{root}/examples/eight_schools.json"),
    ("examples/kidiq", "{data}/posteriordb/kidiq.data.json"),
    ("examples/low_dim_gauss_mix", "{data}/posteriordb/low_dim_gauss_mix.data.json"),
    ("bench/models/wells", "{data}/stan/wells_dae_model/data.json.gz"),
    ("bench/models/radon", "{data}/stan/radon_hierarchical_intercept_centered/data.json.gz"),
]
POSTERIORS = [
    *POSTERIORDB,
    ("bench/models/logistic", "{inputs}/logistic-20000.json"),
    ("bench/models/predictors", "{inputs}/predictors-150.json"),
]
STAN_PROGRAMS = {
    "regressions": "kidscore_interaction mesquite nes kilpisjarvi blr dugongs_model losscurve_sislob",
    "generalised": "wells_dae_model GLM_Poisson_model dogs bones_model Mb_model",
    "hierarchies": "GLMM_Poisson_model GLMM1_model radon_county rats_model seeds_model surgical_model pilots",
    "large hierarchies": "lsat_model Mh_model",
    "series": "arK arma11 garch11 hmm_example hmm_drive_0",
    "mixtures": "low_dim_gauss_mix Survey_model",
    "a Gaussian process and an ODE": "gp_pois_regr lotka_volterra",
}
NILE, VOLATILITY = "{root}/examples/nile.csv", "{root}/examples/volatility"
SMALL_UNET = "{root}/bench/models/mnist-small.json"

ROWS = [
    unet("train", "mnist-small", 64, (2.5, 4)),
    unet("sample", "mnist-small", 64, (2.5, 4)),
    unet("sample", "mnist-small", 1, (2, 4)),
    unet("train", "cifar-ddpm", 8),
    unet("sample", "cifar-ddpm", 4, (2, 3)),
    unet("train", "wide-48", 37),
    unet("sample", "oblong-80", 13),
    unet("sample", "narrow-24", 101),
    unet("train", "text-small", 64),
    unet("train", "dit-mnist", 64, (1.5, 2.5)),
    unet("train", "dit-s2", 4),
    unet("sample", "dit-mnist", 64),
    latent("unet", target=(1.8, 2.5)),
    latent("unet", bf16=True),
    latent("unet", batch=2, size=40),
    latent("vae"),
    sized("series", "stationary", 1, 1, 1000),
    sized("series", "hmm_smooth", 1024, 1000, 16, (4, 8)),
    sized("series", "hmm_smooth", 3000, 217, 6),
    sized("series", "hmm_smooth", 64, 1000, 256),
    sized("series", "hmm_smooth", 1, 1_000_000, 16),
    sized("series", "hmm_viterbi", 1024, 1000, 16, (5, 10)),
    sized("series", "hmm_viterbi", 3000, 217, 6),
    sized("series", "hmm_viterbi", 64, 1000, 256),
    sized("series", "hmm_viterbi", 1, 1_000_000, 2),
    sized("series", "hmm_fit", 256, 1000, 16),
    sized("series", "kalman", 1024, 1000, 4, (4, 8)),
    sized("series", "kalman", 3000, 217, 6),
    sized("series", "kalman", 32, 1000, 32),
    sized("series", "kalman", 1, 1_000_000, 2),
    sized("series", "kalman_dense", 1024, 1000, 8),
    sized("series", "kalman_dense", 32, 1000, 32),
    sized("series", "kalman_arma", 1, 1000, 26),
    sized("series", "kalman_arma", 1, 520, 106),
    sized("montecarlo", "particle", 16, 200, 8192, (3.5, 6)),
    sized("montecarlo", "particle", 512, 200, 256),
    sized("montecarlo", "particle", 2, 20, 1_000_000),
    sized("montecarlo", "metropolis", 1024, 2000, 10, (3.5, 6)),
    sized("montecarlo", "metropolis", 300, 1500, 37),
    sized("montecarlo", "metropolis", 1, 2_000_000, 10),
    sized("montecarlo", "draw", 1, 10_000_000, 1),
    sized("montecarlo", "sobol", 1, 1 << 20, 32),
    sized("montecarlo", "sobol", 1, 1 << 22, 5),
    sized("montecarlo", "integrate_plain", 1, 1 << 24, 8),
    sized("montecarlo", "integrate_sobol", 1, 1 << 24, 8),
    sized("montecarlo", "diagnose", 1000, 1000, 1),
    *(mcmc(*posterior) for posterior in POSTERIORS),
    *(nuts(*posterior) for posterior in POSTERIORS),
    nuts(*POSTERIORDB[0], 256),
    *(stan(name) for names in STAN_PROGRAMS.values() for name in names.split()),
    command(
        "train",
        "mnist-small, 50 steps",
        f"--data {{inputs}}/images-2000.npy --model {SMALL_UNET} --steps 50 --out run",
        "diffusers",
        f"train {{inputs}}/images-2000.npy {SMALL_UNET} 50",
        None,
    ),
    command(
        "sample",
        "64 guided digits",
        "{root}/internal/builtin/model --guidance 2 --sampler ddim --steps 20 --spacing trailing"
        " --noise {inputs}/noise-64.npy --out x.npy",
        "diffusers",
        "sample {root}/internal/builtin/model {inputs}/noise-64.npy",
        answers.images,
    ),
    command(
        "sample",
        "SD 1.5, 512×512, 4 guided steps",
        "{inputs}/sd15 --prompt 'a lighthouse at dusk' --steps 4 --sampler ddim"
        " --noise {inputs}/latents-64.npy --out x.npy",
        "diffusers",
        "draw {inputs}/sd15 'a lighthouse at dusk' 4 {inputs}/latents-64.npy",
        answers.images,
    ),
    command(
        "markov fit",
        "2 million rows",
        "{inputs}/visits-2000000.csv --series user --out chain.json",
        "pandas",
        "markov_fit {inputs}/visits-2000000.csv",
        answers.transition,
    ),
    command("hmm fit", "the Nile", f"{NILE} --states 2 --out model.json", "hmmlearn", f"hmm_fit {NILE}", answers.means),
    *(
        command(
            "hmm decode",
            f"{rows:,} rows, to CSV",
            f"{{inputs}}/walks-{rows}.csv --model {{inputs}}/regimes-3.json --series id --out states.csv",
            "hmmlearn",
            f"hmm_decode {{inputs}}/walks-{rows}.csv {{inputs}}/regimes-3.json",
            answers.last_columns("states.csv", 1, 1e-6),  # a few steps in millions tie between two paths
        )
        for rows in (500_000, 5_000_000)
    ),
    command(
        "kalman smooth",
        "the Nile, fit and plot",
        f"{NILE} --plot nile.png --out levels.csv",
        "statsmodels",
        f"kalman_plot {NILE}",
        answers.last_columns("levels.csv", 2, 0.5),
    ),
    command(
        "kalman forecast",
        "1,000 series, each with its fit",
        "{inputs}/sales-1000.csv --steps 12 --out forecasts.csv",
        "statsmodels",
        "kalman_forecast {inputs}/sales-1000.csv",
        answers.last_columns("forecasts.csv", 4, 1e-3),
    ),
    arima("arima(0,1,1)(0,1,1)", 1000, 0.01),
    arima("auto", 40, 1),
    *(
        command(
            "kalman smooth",
            f"{rows:,} rows, to CSV",
            f"{{inputs}}/walks-{rows}.csv --model {{inputs}}/level-1.json --series id --out levels.csv",
            "statsmodels",
            f"kalman_smooth {{inputs}}/walks-{rows}.csv",
            answers.last_columns("levels.csv", 2, 0),
        )
        for rows in (200_000, 2_000_000)
    ),
    *(
        command(
            "kalman smooth",
            f"a radar's track of 10,000 rows, {method.upper()}",
            f"{{inputs}}/radar-10000.csv --model {{root}}/examples/radar.mote --method {method} --out path.csv",
            "filterpy",
            f"track {{inputs}}/radar-10000.csv {method}",
            answers.positions,
        )
        for method in ("ekf", "ukf")
    ),
    command(
        "hmm fit",
        "a switching autoregression of 2,000 steps",
        "{inputs}/switching-2000.csv --states 2 --order 1 --json",
        "statsmodels",
        "switching_fit {inputs}/switching-2000.csv",
        answers.likelihood,
    ),
    command(
        "kalman fit",
        "`factor(1,2)`, with standard errors",
        "{root}/examples/macro.csv --preset factor(1,2) --json",
        "statsmodels",
        "factor_fit {root}/examples/macro.csv",
        answers.likelihood,
    ),
    command(
        "particle filter",
        "volatility, 10,000 particles",
        f"{VOLATILITY}.csv --model {VOLATILITY}.mote --particles 10000 --out states.csv",
        "NumPy",
        f"particle_filter {VOLATILITY}.csv",
        answers.filtered,
    ),
    command(
        "integrate",
        "2²⁰ Sobol points",
        "'exp(-x^2 - y^2)' --over x=0:1 --over y=0:1 --method sobol --n 1048576 --json",
        "SciPy",
        "integrate",
        answers.integral,
    ),
    *(
        command(
            "draw",
            f"{n:,} gammas, to {kind}",
            f"'gamma(2, 3)' --n {n} --out x.{kind}",
            "NumPy",
            f"draw {n} {kind}",
            answers.moments,
        )
        for n, kind in ((1_000_000, "csv"), (10_000_000, "npy"))
    ),
]
