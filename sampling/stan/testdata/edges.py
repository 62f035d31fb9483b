"""Writes edges.json: what CmdStan makes of each function of scalars when one argument is extreme or invalid.

Usage: edges.py CMDSTAN_FOLDER. A call's results follow its arguments in order, and for each the odd values of its type.
A result is ! if CmdStan rejects the call, and ? if it gives no answer.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
REALS = ["-Inf", "-30", "-1.5", "-1", "0", "1e-9", "0.6", "1", "1.5", "30", "Inf", "NaN"]
INTS = ["-1", "0", "1", "3", "40"]

# Each has valid arguments. Those with no point are ints.
DISTRIBUTIONS = """
normal 0.3 0.1 1.2; std_normal 0.3; lognormal 0.3 0.1 1.2; student_t 0.3 3.5 0.1 1.2; cauchy 0.3 0.1 1.2
double_exponential 0.3 0.1 1.2; logistic 0.3 0.1 1.2; uniform 0.3 0.1 1.2; exponential 0.3 1.2; gamma 0.3 2.5 1.2
inv_gamma 0.3 2.5 1.2; chi_square 0.3 2.5; inv_chi_square 0.3 2.5; scaled_inv_chi_square 0.3 2.5 1.2; beta 0.3 2.5 1.2
beta_proportion 0.3 0.4 2.5; gumbel 0.3 0.1 1.2; weibull 0.3 2.5 1.2; frechet 0.8 2.5 1.2; rayleigh 0.3 1.2
pareto 1.3 0.4 1.2; pareto_type_2 1.3 0.4 1.2 2.5; loglogistic 0.3 1.2 2.5; skew_normal 0.3 0.1 1.2 0.7
exp_mod_normal 0.3 0.1 1.2 0.7; skew_double_exponential 0.3 0.1 1.2 0.7; von_mises 0.3 0.1 1.2
bernoulli 0 0.3; bernoulli_logit 0 0.3; binomial 2 5 0.3; binomial_logit 2 5 0.3; poisson 2 1.2; poisson_log 2 0.3
neg_binomial 2 2.5 1.2; neg_binomial_2 2 2.5 1.2; neg_binomial_2_log 2 0.3 1.2; beta_binomial 2 5 2.5 1.2
beta_neg_binomial 2 1.5 4.5 1.2; hypergeometric 2 4 5 6; discrete_range 2 1 5; yule_simon 2 2.5
"""
NO_TAILS = {"bernoulli_logit", "binomial_logit", "poisson_log", "neg_binomial_2_log", "hypergeometric", "loglogistic"}
UNARY = """
floor ceil round trunc cbrt step sqrt inv inv_sqrt inv_square exp exp2 expm1 log log2 log10 log1p log1m log1p_exp
log1m_exp sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh logit inv_logit log_inv_logit log1m_inv_logit
inv_cloglog erf erfc inv_erfc Phi Phi_approx inv_Phi std_normal_qf std_normal_log_qf lgamma tgamma digamma trigamma
lambert_w0 lambert_wm1
"""
OTHERS = """
fmod 0.7 0.3; hypot 0.7 0.3; atan2 0.7 0.3; owens_t 0.7 0.3; fmin 0.7 0.3; fmax 0.7 0.3; fdim 0.7 0.3; pow 0.7 0.3
log_diff_exp 0.7 0.3; log_sum_exp 0.7 0.3; lmultiply 0.7 0.3; log_inv_logit_diff 0.7 0.3; lbeta 0.7 0.3; beta 0.7 0.3
lchoose 2.7 0.3; choose 5 2; log_modified_bessel_first_kind 0.7 0.3; modified_bessel_first_kind 2 0.3
modified_bessel_second_kind 2 0.3; log_rising_factorial 2.7 0.3; log_falling_factorial 2.7 0.3; gamma_p 0.7 0.3
gamma_q 0.7 0.3; hypergeometric_1F0 0.7 0.3; log_mix 0.3 0.7 0.2; binary_log_loss 1 0.3; ldexp 0.7 2
inc_beta 0.7 1.2 0.3; inv_inc_beta 0.7 1.2 0.3; wiener_lpdf 0.9 1.2 0.2 0.4 0.3
"""


def entries(text: str) -> list[list[str]]:
    return [entry.split() for entry in text.strip().replace("\n", ";").split(";")]


def calls() -> list[list[str]]:
    found = [[name, "0.3"] for name in UNARY.split()] + entries(OTHERS)
    for name, y, *parameters in entries(DISTRIBUTIONS):
        suffixes = ["_lpdf" if "." in y else "_lpmf"] + ([] if name in NO_TAILS else ["_lcdf", "_lccdf"])
        found += [[name + suffix, y, *parameters] for suffix in suffixes]
        if parameters and name != "binomial_logit":
            found.append([name + "_rng", *parameters])
    return found


def written(name: str, valid: list[str]) -> str:
    args = [f"x[i, {k}]" if "." in arg else f"to_int(x[i, {k}])" for k, arg in enumerate(valid, 1)]
    if name.endswith(("_lpdf", "_lpmf", "cdf")) and len(args) > 1:
        return f"{name}({args[0]} | {', '.join(args[1:])})"
    return f"{name}({', '.join(args)})"


def main() -> None:
    all_calls, rows, which = calls(), [], []
    for number, (_, *valid) in enumerate(all_calls):
        for k, arg in enumerate(valid):
            for odd in REALS if "." in arg else INTS:
                rows.append([float(x) for x in [*valid[:k], odd, *valid[k + 1 :], *"0000"][:5]])
                which.append(number)
    cases = "\n".join(f"if (f[i] == {n}) y = {written(c[0], c[1:])};" for n, c in enumerate(all_calls))
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "model.stan").write_text(f"""
            data {{ int N; array[N] int f; array[N, 5] real x; }}
            parameters {{ real place; }}
            generated quantities {{ int i = 1; real y; while (i < place) i += 1; {cases} }}""")
        (work / "data.json").write_text(json.dumps({"N": len(rows), "f": which, "x": rows}))
        flags = ["O=0"] + [f"CXX={path}" for path in Path(sys.prefix).glob("bin/*-conda-*-c++")]
        subprocess.run(["make", "-C", sys.argv[1], *flags, work / "model"], check=True)

        def run(*words: str) -> list[str]:
            """Returns nothing if an error ends CmdStan, or if it takes so long that it seems to loop for ever."""
            limited = ["prlimit", "--cpu=1", str(work / "model")]
            files = ["data", "file=data.json", "output", "sig_figs=12"]
            done = subprocess.run([*limited, *words, *files], cwd=work, check=False, capture_output=True)
            return [] if done.returncode else (work / "output.csv").read_text().splitlines()

        # A fit's file gives the comments that the next runs want. Its draws are replaced by the numbers of some rows.
        fit = run("sample", "algorithm=fixed_param", "num_samples=1", "num_warmup=0")
        header = next(line for line in fit if not line.startswith("#"))

        def results(places: list[int]) -> list[str]:
            draws = [",".join([str(i + 1)] * len(header.split(","))) for i in places]
            (work / "fit.csv").write_text("\n".join([*fit[: fit.index(header)], header, *draws]) + "\n")
            lines = [line for line in run("generate_quantities", "fitted_params=fit.csv") if not line.startswith("#")]
            if lines:
                return ["!" if line.startswith("nan") else line.split(",")[1] for line in lines[1:]]
            return ["?"] if len(places) == 1 else [result for i in places for result in results([i])]

        fixture = [
            {"call": " ".join(call), "results": " ".join(results([i for i, f in enumerate(which) if f == n]))}
            for n, call in enumerate(all_calls)
        ]
    text = json.dumps({"reals": REALS, "ints": INTS, "calls": fixture})
    (HERE / "edges.json").write_text(text.replace('{"call"', '\n{"call"') + "\n")


if __name__ == "__main__":
    main()
