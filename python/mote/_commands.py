"""The commands that have no verbs.

Written by python/generate.py from the command's flags: do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mote import _diffusion, _tables
from mote._call import call
from mote._diffusion import Run
from mote._posterior import Comparison, Fit, Mode, optimum
from mote._record import Array, Record
from mote._types import Data, Duration, Names, Path, Variables


def bench(
    workload: Names | None = None,
    *,
    model: Path | None = None,
    data: Path | None = None,
    batch: int | None = None,
    length: int | None = None,
    size: int | None = None,
    memory: Literal["pageable", "pinned", "kept"] | None = None,
    profile: bool = False,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Time mote's workloads.

    Args:
        workload: train, sample, unet, vae, stationary, hmm_smooth, hmm_viterbi, hmm_fit, kalman, kalman_dense,
            kalman_arma, particle, metropolis, draw, sobol, nuts_eight_schools, nuts_kidiq, nuts, integrate_plain,
            integrate_sobol or diagnose (default: all the small ones that need no file, or with `model` or `profile`
            the first two).
        model: A network's config, or mnist-small (the default), cifar-ddpm, dit-mnist or dit-s2; for unet and vae,
            a pipeline's folder (default: Stable Diffusion 1.5 with random weights); for nuts, a .mote formula or a
            .stan program.
        data: The data of nuts_kidiq (posteriordb's kidiq.json) or nuts.
        batch: Images in a step (default: 64), series or Metropolis chains (1024), or NUTS chains (4).
        length: DDIM steps in each timed run of sample (default: 10), steps in a series or chain, or points.
        size: States of an HMM (default: 16) or a Kalman filter (4), particles (8192), the side of the latents (64),
            or dimensions.
        memory: Where the data and results of an HMM or a Kalman filter lie: pageable, pinned, or kept on the GPU
            (default: pageable).
        profile: Also give the share of a network's step that each kernel takes.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Record` of the command's `--json`.
    """
    return call("bench", ["workload"], locals(), Record)


def density(
    model: Path,
    data: Variables | Sequence[Variables] | None = None,
    *,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    at: Data,
    no_jacobian: bool = False,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Evaluate a model's log-density and gradient at a point.

    Args:
        model: A Stan program or a formula: its text, or a .stan or .mote file.
        data: The model's data: a dict, a frame, Stan's JSON or a table's file; or a list of those.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        at: The point: the unconstrained values, in Stan's order; or a dict of the parameters' own values.
        no_jacobian: Leave out the Jacobian of the parameters' bounds.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Record` of the command's `--json`.
    """
    return call("density", ["model"], locals(), Record)


def devices(
    *,
    check: bool = False,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """List the devices that mote can use.

    Args:
        check: Check the answers of each device: networks in each precision, filters, samplers, draws and integrals.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Record` of the command's `--json`.
    """
    return call("devices", [], locals(), Record)


def draw(
    distribution: str | None = None,
    *,
    n: float | None = None,
    quantile: str | None = None,
    density: str | None = None,
    log_density: str | None = None,
    proposal: str | None = None,
    bound: float | str | None = None,
    range: str | tuple[float, float] | None = None,
    sobol: int | None = None,
    unscrambled: bool = False,
    start: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Draw random numbers or Sobol points.

    Args:
        distribution: Such as 'gamma(2, 3)', 'categorical([0.2, 0.8])' or 'multi_normal([0, 0], [[2, 1], [1, 2]])'.
        n: Number of draws, such as 1e6 (default: 1000, or 1024 Sobol points).
        quantile: Draw by inverse transform: a formula in u, which is uniform between 0 and 1.
        density: Draw by rejection from this formula in x, which need not integrate to 1.
        log_density: The same, given as its logarithm.
        proposal: The distribution that proposes, such as 'cauchy(0, 1)'.
        bound: The density is at most M times the proposal's (default: found on a grid).
        range: The density is 0 outside this range (default: -inf:inf).
        sobol: Make Sobol points of this many dimensions. A distribution or `quantile` maps each coordinate.
        unscrambled: Give the published Sobol sequence, which starts at the origin.
        start: The index of the first Sobol point (default: 0).
        out: Write the draws to this .csv, .tsv or .npy too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        An `Array` [n] or [n, dimension].
    """
    return call("draw", ["distribution"], locals(), _tables.draws)


def eval(
    checkpoint: Path | None = None,
    *,
    data: Data | None = None,
    labels: Data | None = None,
    test: Data | None = None,
    images: Data | None = None,
    only: Literal["bound", "quality", "nearest"] | Sequence[Literal["bound", "quality", "nearest"]] | None = None,
    n: int | None = None,
    timesteps: int | None = None,
    embeddings: Path | None = None,
    text_encoder: Path | None = None,
    vae: Path | None = None,
    class_: int | str | None = None,
    guidance: float | None = None,
    batch: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    layout: str | None = None,
    column: Names | None = None,
    label_column: str | None = None,
    series: str | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    sampler: Literal["unipc", "dpm++", "ddim", "ddpm", "euler", "euler-a", "heun", "pndm", "lcm"] | None = None,
    steps: int | None = None,
    order: int | None = None,
    eta: float | None = None,
    spacing: Literal["quadratic", "spanning", "logsnr", "karras", "trailing", "leading", "linspace"] | None = None,
    correctors: int | None = None,
    snr: float | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Score a model: its likelihood, its samples, and what it has memorised.

    Args:
        checkpoint: A folder that mote or diffusers wrote, or builtin (default: that of mote sample, or none with
            `images`).
        data: The training images, as mote train takes them (default: those of the checkpoint's run, else the built-
            in digits).
        labels: A class for each training image: .npy, IDX or text.
        test: Real images that training never saw (default: the data's test split, or those that mote train holds
            out).
        images: Score these in place of new samples: a .npy or table from mote sample, or any SOURCE.
        only: Compute only these of bound, quality and nearest.
        n: Number of samples, and of held-out images (default: 1000, or all of `images`).
        timesteps: Timesteps that the bound draws for each image (default: 15).
        embeddings: A .safetensors file of the held-out captions' embeddings, for a model that reads them.
        text_encoder: Where the text encoder that the model was trained with is, if it has moved.
        vae: Where the autoencoder that the model was trained with is, if it has moved.
        class_: Class of every sample, by name or number (default: each in turn or, if some are rare, the data's
            mix).
        guidance: Weight of classifier-free guidance (default: that of mote sample).
        batch: Most images in the model at once. It does not change the scores.
        out: Write each sample's class and nearest training image to this .csv, .tsv or .npz.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        layout: Axes of a .npy or table: ND (points), NL, NCL or NLC (series), NHW, NCHW or NHWC (fields) (default:
            ND or NCHW).
        column: A column of values; give a list for several (default: all that hold measurements).
        label_column: The column that has each row's class.
        series: A column that splits the rows into series.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        sampler: unipc, dpm++, ddim, ddpm, euler, euler-a, heun, pndm or lcm (default: unipc, or a pipeline's own).
        steps: Denoising steps (default: 15; 20 for ddim, euler and heun; all for ddpm; or a pipeline's own).
        order: Order of dpm++ or unipc, from 1 to 3.
        eta: Share of fresh noise in ddim or dpm++, from 0 to 1. Without `sampler` it means ddim.
        spacing: Grid of timesteps: quadratic, spanning, logsnr or karras; or diffusers' trailing, leading or
            linspace, which without `sampler` mean ddim.
        correctors: Langevin steps between one step and the next.
        snr: Signal-to-noise ratio of a Langevin step, which sets its size.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Record` of the command's `--json`.
    """
    return call("eval", ["checkpoint"], locals(), Record)


def integrate(
    integrand: str,
    over: Names | Mapping[str, Any],
    *,
    data: Variables | Sequence[Variables] | None = None,
    proposal: Names | Mapping[str, Any] | None = None,
    log_weight: str | None = None,
    self_normalise: bool = False,
    control: Names | Mapping[str, Any] | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    method: Literal["plain", "importance", "control", "stratified", "antithetic", "sobol", "all"] | None = None,
    n: float | str | None = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    max_n: float | str | None = None,
    allocation: Literal["proportional", "neyman"] | None = None,
    strata: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Estimate an integral or an expectation, with its error.

    Args:
        integrand: An expression, as in a .mote file.
        over: x=0:2*pi, x=-inf:inf, 'x ~ normal(0, 1)', or a vector, as 'x[100]=0:1'; give a list for several.
        data: The model's data: a dict, a frame, Stan's JSON or a table's file; or a list of those.
        proposal: Draw a variable from this, with importance weights; give a list.
        log_weight: Multiply the integrand by exp(EXPR), without overflow.
        self_normalise: Divide by the integral of the weight, to get a weighted average.
        control: A control variate and its known integral; give a list.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        method: plain, importance, control, stratified, antithetic, sobol, or all to compare them (default: sobol,
            or what the other flags are for).
        n: Evaluations, such as 1e6 (default: 2^20).
        tolerance: Run until the 95% interval is within E of the estimate.
        relative_tolerance: Run until it is within R times the estimate.
        max_n: The most evaluations of a run to a tolerance (default: 2^30).
        allocation: How strata share the points: proportional (default) or neyman.
        strata: The most strata (default: 256).
        out: Write the estimate at each stage to this .csv, .tsv, .npy or .npz.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Record` of the command's `--json`.
    """
    return call("integrate", ["integrand"], locals(), Record)


def loo(
    runs: Fit | Path | Sequence[Fit | Path] | Mapping[str, Fit | Path],
    *,
    variable: str | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Score and compare fitted models by leave-one-out cross-validation.

    Args:
        runs: The fits, or the folders of their chains. A dict names them.
        variable: The variable that holds the log-likelihood of each observation (default: log_lik).
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Comparison`.
    """
    return call("loo", ["runs"], locals(), Comparison)


def mcmc(
    model: Path,
    data: Variables | Sequence[Variables] | None = None,
    *,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    init: Variables | Mode | Sequence[Variables | Mode] | float | None = None,
    sampler: Literal["nuts", "hmc", "mala", "metropolis", "gibbs"] | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
    metric: Literal["auto", "diagonal", "dense"] | None = None,
    show: Names | None = None,
    plot: Path | bool | None = None,
    acceptance: float | None = None,
    step: float | None = None,
    max_depth: int | None = None,
    out: Path | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Draw from a posterior or density, given as a formula or a Stan program.

    Args:
        model: A Stan program or a formula: its text, or a .stan or .mote file.
        data: The model's data: a dict, a frame, Stan's JSON or a table's file; or a list of those.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        init: Start from these values of the parameters: a dict, a `Mode` or Stan's JSON, or a list with one for
            each chain. A number R starts the unconstrained values within R of 0.
        sampler: One of nuts, hmc, mala, metropolis and gibbs (default: nuts).
        chains: Chains to run at once (default: 4).
        warmup: Iterations that tune the sampler, and are dropped (default: 1,000 times the default of `thin`, or
            for nuts fewer once the chains mix).
        draws: Draws to keep from each chain (default: 1000).
        thin: Iterations for each draw that is kept (default: 1, but more for mala, metropolis and gibbs).
        metric: The mass matrix that warm-up learns: auto, diagonal or dense (default: auto).
        show: What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst).
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        acceptance: The target acceptance (default: the sampler's own). A higher one takes smaller steps.
        step: The first step size, and with `warmup` 0 the only one.
        max_depth: The depth limit: a trajectory doubles at most this many times (default: 10).
        out: Write the draws: a CmdStan CSV for each chain to a folder, or a .npy [chain,draw,parameter].
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Fit`, in which `fit["beta"]` is [chain, draw, ...].
    """
    return call("mcmc", ["model"], locals(), Fit)


def optimize(
    model: Path,
    data: Variables | Sequence[Variables] | None = None,
    *,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    init: Variables | Mode | Sequence[Variables | Mode] | float | None = None,
    jacobian: bool = False,
    laplace: bool = False,
    draws: int | None = None,
    show: Names | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Find a posterior's mode, or its Laplace approximation.

    Args:
        model: A Stan program or a formula: its text, or a .stan or .mote file.
        data: The model's data: a dict, a frame, Stan's JSON or a table's file; or a list of those.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        init: Start from these values of the parameters: a dict, a `Mode` or Stan's JSON, or a list with one for
            each chain. A number R starts the unconstrained values within R of 0.
        jacobian: Find the mode on the scale without bounds, and not on the parameters' own.
        laplace: Draw from the Gaussian at that mode, and summarise the draws.
        draws: Draws for `laplace` (default: 1,000).
        show: What the table shows, such as mu,z[3] or all (default: what fits).
        out: Write the mode to a .json that `init` reads; or with `laplace` the draws, as mcmc does.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Mode`, or with `laplace` a `Fit`.
    """
    return call("optimize", ["model"], locals(), optimum)


def predict(
    model: Path,
    data: Variables | Sequence[Variables] | None = None,
    *,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    draws: Fit | Path,
    show: Names | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    check: Names | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Predict from a posterior's draws, and check it against the data.

    Args:
        model: A Stan program or a formula: its text, or a .stan or .mote file.
        data: The model's data: a dict, a frame, Stan's JSON or a table's file; or a list of those.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        draws: A fit, or the folder of its chains from mote or CmdStan.
        show: What the table shows, such as y_rep or all (default: the predictions that fit).
        out: Write the draws with their predictions, as mcmc does.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        check: What `plot` draws, against which data (default: names like y_rep, against y).
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Fit`, in which `fit["beta"]` is [chain, draw, ...].
    """
    return call("predict", ["model"], locals(), Fit)


def sample(
    checkpoint: Path | None = None,
    *,
    n: int | None = None,
    class_: int | str | None = None,
    prompt: Names | None = None,
    negative: str | None = None,
    embeddings: Path | None = None,
    text_encoder: Path | None = None,
    given: Data | None = None,
    guidance: float | None = None,
    noise: Data | None = None,
    batch: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    sampler: Literal["unipc", "dpm++", "ddim", "ddpm", "euler", "euler-a", "heun", "pndm", "lcm"] | None = None,
    steps: int | None = None,
    order: int | None = None,
    eta: float | None = None,
    spacing: Literal["quadratic", "spanning", "logsnr", "karras", "trailing", "leading", "linspace"] | None = None,
    correctors: int | None = None,
    snr: float | None = None,
    image: Data | None = None,
    strength: float | None = None,
    mask: Data | None = None,
    interpolate: int | Sequence[int] | None = None,
    frames: int | None = None,
    observed: Data | None = None,
    operator: Data | None = None,
    noise_sd: float | None = None,
    particles: int | None = None,
    size: int | str | tuple[int, int] | None = None,
    lora: Names | Mapping[str, Any] | None = None,
    vae: Path | None = None,
    preview_vae: Path | None = None,
    tile: int | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Draw images from a trained model.

    Args:
        checkpoint: A folder that mote or diffusers wrote, a Hugging Face id, or builtin for a model of digits
            (default: mote-run if it exists, else builtin).
        n: Number of samples (default: 64, 1000 for points, one for each prompt of a pipeline, or as many as `noise`
            has).
        class_: Class of every image, by name or number (default: image i has class i mod K; floats follow the
            data's mix).
        prompt: What to draw, for a pipeline or a model trained on captions. Give a list, and the images take the
            prompts in turn.
        negative: What not to draw: guidance moves away from this prompt.
        embeddings: A .safetensors file of the prompts' CLIP or T5 embeddings, for a model that reads them.
        text_encoder: Where the text encoder that a run was trained with is, if it has moved.
        given: What a model of pairs sees: a picture, a folder or a .npy. The images take them in turn.
        guidance: Weight of classifier-free guidance; 1 is none (default: the model's own, which training sets to 2
            if it has classes or captions).
        noise: Starting noise, float32 [N,C,H,W]; for a pipeline, its latents.
        batch: Most images at once, on each rank. It does not change them.
        out: Write the samples here too: a .png grid, a .npy, a .gif of the denoising, a .csv or a folder.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        sampler: unipc, dpm++, ddim, ddpm, euler, euler-a, heun, pndm or lcm (default: unipc, or a pipeline's own).
        steps: Denoising steps (default: 15; 20 for ddim, euler and heun; all for ddpm; or a pipeline's own).
        order: Order of dpm++ or unipc, from 1 to 3.
        eta: Share of fresh noise in ddim or dpm++, from 0 to 1. Without `sampler` it means ddim.
        spacing: Grid of timesteps: quadratic, spanning, logsnr or karras; or diffusers' trailing, leading or
            linspace, which without `sampler` mean ddim.
        correctors: Langevin steps between one step and the next.
        snr: Signal-to-noise ratio of a Langevin step, which sets its size.
        image: Start from this picture, or from the images in a .npy. Give a list for several.
        strength: How far to stray from `image`, from 0 to 1 (default: 0.4, or 0.8 for a pipeline; with `mask`, 1).
        mask: Repaint `image`, or ignore `observed`, where this picture or .npy is white. Give a list for several.
        interpolate: Move through the images of these seeds, a row for each walk.
        frames: Images in each walk of `interpolate` (default: `n`, or 8).
        observed: Draw from the posterior given this measurement: a picture, a .npy or a table's row. NaN is not
            observed.
        operator: What was measured: mask (the default), downsample:4, blur:2, or MATRIX.npy on the flattened
            example.
        noise_sd: Deviation of the measurement's noise, in the data's units. Pixels run from -1 to 1.
        particles: Particles in each filter; 1 is plain guidance (default: 16, or 1024 for examples of up to 64
            values).
        size: Size of the pictures, in multiples of 8 (default: that of `image`, or the pipeline's own).
        lora: Merge this LoRA: a .safetensors file, a folder or a Hugging Face id. Give a list for several.
        vae: Take this autoencoder, a folder or an id, in place of a pipeline's own. For a run, where its own has
            moved.
        preview_vae: A tiny autoencoder for the frames of `out` denoising.gif.
        tile: Run the autoencoder in tiles of this side (default: 512, if the picture is over 1280x1024 or memory is
            short).
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        An `Array` in the data's layout, or a frame for a model of a table. Images are [N,C,H,W].
    """
    return _diffusion.sample("sample", ["checkpoint"], locals())


def summary(
    draws: Fit | Path,
    *,
    show: Names | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Summarise the stored draws of a posterior.

    Args:
        draws: A fit, or the folder of its chains from mote or CmdStan.
        show: What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst).
        out: Write the draws again, as mcmc does.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Fit`, in which `fit["beta"]` is [chain, draw, ...].
    """
    return call("summary", ["draws"], locals(), Fit)


def train(
    data: Data | None = None,
    *,
    given: Data | None = None,
    labels: Data | None = None,
    size: int | str | tuple[int, int] | None = None,
    channels: int | None = None,
    caption_column: str | None = None,
    no_captions: bool = False,
    bits: int | None = None,
    keep_all: bool = False,
    flip: bool = False,
    layout: str | None = None,
    column: Names | None = None,
    label_column: str | None = None,
    series: str | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    recipe: Path | Mapping[str, Any] | None = None,
    objective: Literal["diffusion", "flow", "edm"] | None = None,
    network: Literal["unet", "dit", "mlp"] | None = None,
    model: Path | Mapping[str, Any] | None = None,
    from_: Path | None = None,
    unconditional: bool = False,
    embeddings: Path | None = None,
    text_encoder: Path | None = None,
    vae: Path | None = None,
    dropout: float | None = None,
    fourier: bool = False,
    schedule: Literal["linear", "cosine", "sigmoid"] | None = None,
    zero_snr: bool = False,
    prediction: Literal["epsilon", "v", "x0"] | None = None,
    learn_variance: bool = False,
    plain_loss: bool = False,
    min_snr: float | None = None,
    out: Path | None = None,
    steps: int | None = None,
    time: Duration | None = None,
    batch: int | None = None,
    micro_batch: int | None = None,
    resume: bool = False,
    learning_rate: float | None = None,
    save_every: Duration | None = None,
    keep_best: bool = False,
    keep_every: int | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Run:
    """Train a diffusion model.

    Args:
        data: A folder of pictures, mnist, fashion-mnist, cifar10, CIFAR or IDX files, a .npy, or a table of numbers
            (default: 10,000 built-in digits).
        given: An image or array for each example, which the network sees beside it. Folders pair by name, and
            others in order.
        labels: A class for each image: .npy, IDX, a table, or - for standard input.
        size: Resize and crop the images to this (default: the model's; else their own if small and alike; else at
            most 64).
        channels: Make the images grey or colour (default: grey only if all are).
        caption_column: The column of metadata.csv or metadata.jsonl that holds the captions (default: text).
        no_captions: Ignore the captions, and so learn any classes.
        bits: Least depth of the levels in 16-bit pictures (default: the least of 8, 10, 12, 14 and 16 that holds
            them all).
        keep_all: Hold no images out of training.
        flip: Mirror half the images, left to right.
        layout: Axes of a .npy or table: ND (points), NL, NCL or NLC (series), NHW, NCHW or NHWC (fields) (default:
            ND or NCHW).
        column: A column of values; give a list for several (default: all that hold measurements).
        label_column: The column that has each row's class.
        series: A column that splits the rows into series.
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        recipe: Take all settings of the model, loss and optimiser from this file. Other flags override it.
        objective: diffusion (DDPM, the default), flow (flow matching) or edm.
        network: unet, dit or mlp, sized to the data (default: mlp for points, else unet).
        model: A diffusers config of a U-Net or a DiT, or an MLP's (default: sized to the data).
        from_: Fine-tune this checkpoint, Hugging Face id, or builtin, under its own schedule and prediction.
        unconditional: Ignore the labels and captions.
        embeddings: A .safetensors file of the captions' CLIP or T5 embeddings (default: train a small text
            encoder).
        text_encoder: Read the captions with this frozen CLIP or T5, a folder or an id such as google-t5/t5-small,
            so that prompts may have unseen words.
        vae: Train in this autoencoder's latent space: a folder, or an id such as stabilityai/sd-vae-ft-mse.
        dropout: Dropout in the residual blocks (default: the model's, or none).
        fourier: Give the network Gaussian Fourier features of time. Only mote loads such a model.
        schedule: Noise schedule: linear (the default), cosine or sigmoid.
        zero_snr: Rescale the schedule so that its last timestep is pure noise.
        prediction: What the network predicts: epsilon (the noise), v, or x0 (the image) (default: epsilon for small
            grey images; x0 for others, and for a short run).
        learn_variance: Also learn the variance of each step, which `sampler` ddpm then uses.
        plain_loss: Weigh all timesteps equally. Slower to good pictures.
        min_snr: Weigh the timesteps by their signal-to-noise ratio, up to this limit.
        out: Folder for the model, metrics and pictures (default: mote-run).
        steps: Train to this step (default: 3000).
        time: Train for this long.
        batch: Images in a step, over all ranks (default: 64).
        micro_batch: Most images of a step on the device at once (default: to suit its memory).
        resume: Go on with the run in `out`. A larger `steps` trains on; another `time` trains that much longer.
        learning_rate: Peak learning rate (default: to suit the model and batch).
        save_every: Time between checkpoints.
        keep_best: Also keep the model with the lowest held-out loss, in best/.
        keep_every: Also keep the model after every N steps, in checkpoints/.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Run`, which serves as the path of its folder.
    """
    return call("train", [], locals(), Run)
