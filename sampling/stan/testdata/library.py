"""Write library.json: Stan's log-density and gradient for each of many statements, for library_test.go.

stanli runs Stan Math's own code, with no compiler. What it lacks is set equal to an expression that it has.
"""

import json
import re
from pathlib import Path

import numpy as np
import stanli

HERE = Path(__file__).parent
POINT = [round(float(x), 2) for x in np.random.default_rng(1).uniform(-1, 1, 80)]

# Reals: m and z are any; a, b, s and t are positive; u and w are from 0 to 1.
VALUES = """
real m = p[1]; real z = p[2] - 2; real a = 2 + p[3]; real b = 3 + p[4]; real s = 1.2 + p[5]; real t = 4 + p[6];
real u = 0.3 + p[7] / 9; real w = 0.7 + p[8] / 9; vector[3] v = p[9:11]; vector[3] g = p[12:14];
vector[3] q = exp(p[15:17]); vector[3] th = softmax(p[18:20]); vector[3] cut = cumulative_sum(q) - 1;
vector[4] f = p[21:24]; vector[4] e4 = exp(f); matrix[3, 3] A = to_matrix(p[21:29], 3, 3);
matrix[3, 2] B = to_matrix(p[30:35], 3, 2); matrix[4, 3] X = to_matrix(p[29:40], 4, 3);
matrix[3, 3] S = add_diag(tcrossprod(A), 1); matrix[3, 3] T = add_diag(tcrossprod(B), q);
matrix[3, 3] L = cholesky_decompose(S); matrix[3, 3] M = cholesky_decompose(T);
matrix[3, 3] R = quad_form_diag(S, inv_sqrt(diagonal(S))); matrix[3, 3] LR = cholesky_decompose(R);
matrix[10, 10] W = add_diag(tcrossprod(to_matrix(p, 10, 4)), 1);
matrix[3, 3] P = append_row(th', append_row(softmax(v)', softmax(g)'));
"""
NAMES = ["p", *re.findall(r"(\w+) = ", VALUES)]
NAME = re.compile(r"\b(" + "|".join(NAMES) + r")\b(?!\()")


def twin(text: str) -> str:
    return NAME.sub(r"d\1", text)


# Each is an outcome and its parameters. A whole number or ns, ys or ks is a count.
UNIVARIATE = """
normal z m s; std_normal z; uniform m z t; lognormal a m s; student_t z a m s; cauchy z m s; double_exponential z m s
logistic z m s; exponential a b; gamma s a b; inv_gamma s a b; chi_square s a; inv_chi_square s a
scaled_inv_chi_square b a s; beta u a b; beta_proportion u w t; gumbel z m s; weibull b a s; frechet b a s
rayleigh a s; pareto t s a; pareto_type_2 t m s a; loglogistic b s a; skew_normal z m s u; exp_mod_normal z m s a
skew_double_exponential z m s u; von_mises z m a; bernoulli 0 u; bernoulli_logit 1 z; binomial 3 9 u
binomial_logit 3 9 z; poisson 3 a; poisson_log 3 z; neg_binomial 3 a s; neg_binomial_2 3 a s; neg_binomial_2_log 3 m s
beta_binomial 3 9 a b; beta_neg_binomial 3 t b a; hypergeometric 3 6 7 8; discrete_range 3 1 8; yule_simon 3 a
wiener s a u w m
"""
NO_TAILS = {
    "bernoulli_logit",
    "binomial_logit",
    "poisson_log",
    "neg_binomial_2_log",
    "hypergeometric",
    "loglogistic",
    "wiener",
}
NO_TAILS |= {"discrete_range"}
# stanli drops the terms of these as if all their arguments varied.
ALL_VARY = re.compile("multi_student_t|wishart|lkj_cov")

MULTIVARIATE = """
normal v m q; student_t v a g s; bernoulli_logit ys f; neg_binomial_2 ns e4 a; binomial ns 5 u; multi_normal v g S
multi_normal {v,g} q S; multi_normal_cholesky v {g,q} L; multi_normal_prec v g S; multi_normal p[1:10] p[11:20] W
multi_student_t v a g S; multi_student_t_cholesky ({v,q}) a g L; dirichlet th q; multinomial ns[1:3] th
multinomial_logit ns[1:3] v; dirichlet_multinomial ns[1:3] q; categorical ({1,3,3}) th; categorical_logit ({1,3,3}) v
ordered_logistic ks f cut; ordered_probit ks f cut; lkj_corr R a; lkj_corr_cholesky LR a; lkj_cov S v q a
wishart S t T; inv_wishart S t T; wishart_cholesky L t M; inv_wishart_cholesky L t M; bernoulli_logit_glm ys X m v
poisson_log_glm ns X f v; normal_id_glm f X m v s; neg_binomial_2_log_glm ns X m v a; binomial_logit_glm ns 5 X m v
categorical_logit_glm ({1,2,2,1}) X v[1:2] B; ordered_logistic_glm ks X v cut
"""

EXPRESSIONS = """
floor(z); ceil(z); round(z); trunc(z); cbrt(z); step(z); inv(z); inv_sqrt(a); inv_square(z); sqrt(a); square(z)
abs(z); exp(z); exp2(z); expm1(z); log(a); log2(a); log10(a); log1p(a); log1m(u); log1p_exp(z); log1m_exp(z); sin(z)
cos(z); tan(z); asin(u); acos(u); atan(z); sinh(z); cosh(z); tanh(z); asinh(z); acosh(b); atanh(u); logit(u)
inv_logit(z); log_inv_logit(z); log1m_inv_logit(z); inv_cloglog(z); erf(z); erfc(z); inv_erfc(u); Phi(z)
Phi_approx(z); inv_Phi(u); std_normal_qf(w); std_normal_log_qf(z); lgamma(z); tgamma(z); digamma(z); trigamma(z)
trigamma(a); lambert_w0(a); lambert_w0(-u / 2); lambert_wm1(-u / 2); fmod(t, z); fmod(-t, u); hypot(z, a)
atan2(z, -a); owens_t(z, a); fmin(z, a); fmax(z, a); fdim(a, z); log_diff_exp(a, z); log_sum_exp(a, z)
lmultiply(a, b); pow(a, z); z^3; log_inv_logit_diff(a, z); lbeta(a, b); beta(a, b); lchoose(t, s)
log_modified_bessel_first_kind(da, t); log_rising_factorial(a, s); log_falling_factorial(t, s); gamma_p(a, t)
gamma_q(a, s); hypergeometric_1F0(a, u); fma(a, z, m); log_mix(u, z, m); ldexp(z, 3); binary_log_loss(0, u)
modified_bessel_first_kind(3, z); modified_bessel_second_kind(3, a); lmgamma(3, t); rising_factorial(a, 3)
falling_factorial(t, 3); pi() + e() * sqrt2() + log2() / log10() + machine_precision() * 1e16
min(2, 3) + 10 * max(2, 3) + 100 * max(ns) + prod(ks) + min(ks); log1p_exp(A); pow(q, v); fmax(v, m); min(v); max(A)
max(p); min(p); prod(v); prod(p * 3); mean(A); variance(v); sd(p); log_sum_exp(v); log_sum_exp(p); dot_self(v)
softmax(v); softmax(p); log_softmax(v); cumulative_sum(v); cumulative_sum(p); dot_product(v, g')
squared_distance(v, g); rows_dot_product(A, S); rows_dot_self(B); columns_dot_product(A, S); columns_dot_self(B)
sort_asc(p + linspaced_vector(40, 0, 0.001)); sort_desc(v); sort_indices_asc(p + linspaced_vector(40, 0, 0.001))
sort_indices_desc(f); rank(f, 2); linspaced_vector(5, dz, dt); linspaced_array(1, 2, 3); linspaced_int_array(4, 1, 9)
linspaced_int_array(8, 2, 4); one_hot_vector(4, 2); ones_row_vector(3); zeros_array(2); uniform_simplex(4)
identity_matrix(2); diag_matrix(v); csr_extract_w(dL); csr_extract_v(dL); csr_extract_u(dL)
csr_matrix_times_vector(3, 3, f, {1, 3, 2, 3}, {1, 3, 3, 5}, v); A \\ v; mdivide_left(A, B); mdivide_right(B', A)
mdivide_left_spd(S, B); mdivide_right_spd(v', S); mdivide_left_tri_low(A, B); mdivide_right_tri_low(B', A); inverse(A)
inverse(W); inverse_spd(S); cholesky_decompose(W); crossprod(B); multiply_lower_tri_self_transpose(A)
matrix_exp(A * 3); matrix_exp(A[1:2, 1:2] / 100); quad_form(A, v); quad_form(A, B); quad_form_sym(S, B)
quad_form_diag(A, v); log_determinant(A); diag_pre_multiply(v, B); diag_post_multiply(X, v); add_diag(B, z)
eigenvalues_sym(S); square(eigenvectors_sym(S)); gp_exp_quad_cov({m, z, a}, s, b); gp_exponential_cov({m, z, a}, s, b)
lkj_corr_lpdf(R | 1); lkj_corr_cholesky_lpdf(cholesky_decompose(quad_form_diag(W, inv_sqrt(diagonal(W)))) | 1)
ordered_logistic_lpmf({2, 4} | v[1:2], {cut, cut * 2}); dirichlet_lpdf({th, softmax(v)} | q)
wiener_lpdf(s | a, u, w, m, b); normal_id_glm_lpdf(f | v', f, g, e4); normal_cdf(v | g, s); loglogistic_cdf(b | s, a)
von_mises_cdf(a | -t, s); lower_upper_bound_unconstrain(m, z, t)
ode_rk45(predation, q[1:2], 0, {0.5, 1, 7}, a, e4, dw)
ode_rk45_tol(predation, dq[1:2], 0, {u, a}, 1e-3, 1e-3, 99, a, e4, dw)
ode_rk45(chain, exp(p[1:12]), 0, {1.0, 2}, exp(p[13:24]))
ode_ckrk_tol(predation, q[1:2], 0, {1.0, 7}, 1e-10, 1e-10, 9999, a, e4, dw)
ode_adams(predation, q[1:2], 0, {1.0, 7}, a, e4, dw); ode_bdf(robertson, [1, 0, 0]', 0, {0.4, 40, 4e3}, a, b)
integrate_ode_rk45(dose, {t, 0}, 0, {1.0, 2}, {a, b}, {2.5}, {2})
integrate_ode_bdf(dose, {t, 0}, 0, {1.0, 2}, {a, b}, {2.5}, {2})
solve_newton_tol(crossing, [1, 1]', 1e-12, 1e-12, 200, a, b)
algebra_solver(old_crossing, [1, 1]', q[1:2], {0.5}, {0}); integrate_1d(bump, z, t, {m, a}, {0.0}, {0})
integrate_1d(bump, negative_infinity(), u, {m, a}, {0.0}, {0})
integrate_1d(bump, negative_infinity(), positive_infinity(), {m, a}, {0.0}, {0})
integrate_1d(singular, 0, 1, {w, du}, {0.0}, {0}); gp_matern32_cov({v, g, q}, s, b); gp_matern52_cov({m, z, a}, s, b)
"""

EQUAL = """
discrete_range_lcdf(3 | 1, 8) + 2 * discrete_range_lccdf(3 | 1, 8) == log(3.0 / 8) + 2 * log(5.0 / 8)
multi_gp_lpdf(B' | S, [a, a]') == multi_normal_lpdf({B[:, 1], B[:, 2]} | rep_vector(0, 3), S / a)
multi_gp_cholesky_lpdf([v', g'] | L, [a, b]') == multi_normal_lpdf(v | 0 * v, S / a) + multi_normal_lpdf(g | 0 * v, S / b)
inc_beta(a, b, u) == beta_cdf(u | a, b); inv_inc_beta(a, b, beta_cdf(u | a, b)) == u
choose(20, 7) + int_step(z) + is_nan(z) + is_inf(1 / floor(u)) + abs(-3) == 77524
ordered_probit_lpmf({1, 2, 4} | v, cut) == sum(log([Phi(cut[1] - v[1]), Phi(cut[2] - v[2]) - Phi(cut[1] - v[2]), Phi(v[3] - cut[3])]))
ode_rk45(chain, q, 0, {2.0}, [1e7, a, b]')[1] == matrix_exp(2 * [[-1e7, 0, 0], [1e7, -a, 0], [0, a, -b]]) * q
a / v == a ./ v; falling_factorial(5, 2) %/% rising_factorial(2, 2) == 3
norm1(v) == sum(abs(v)); norm2(v) == sqrt(dot_self(v)); distance(v, g) == sqrt(dot_self(v - g))
log_mix(th, {v, g}) == log_sum_exp(log(th) + v) + log_sum_exp(log(th) + g)
quantile([3, 1, 2, 5], {0, 0.5, 0.75, 1}) == {1, 2.5, 3.5, 5}; chol2inv(L) == inverse(S)
csr_to_dense_matrix(3, 3, f, {1, 3, 2, 3}, {1, 3, 3, 5}) == [[f[1], 0, f[2]], [0, 0, 0], [0, f[3], f[4]]]
generalized_inverse(B) == inverse(B' * B) * B'; generalized_inverse(X') == X * inverse(X' * X)
generalized_inverse(dB * dX[1:2]) == dX[1:2]' * inverse(tcrossprod(dX[1:2])) * inverse(dB' * dB) * dB'
symmetrize_from_lower_tri(L) == L + L' - diag_matrix(diagonal(L)); matrix_power(A, 5) == A * A * A * A * A
matrix_exp_multiply(A, B) == matrix_exp(A) * B; scale_matrix_exp_multiply(a, A, B) == matrix_exp(a * A) * B
trace(A) == sum(diagonal(A)); trace_dot(B, X[1:2]) == sum(diagonal(B * X[1:2]))
trace_quad_form(A, B) == sum(diagonal(B' * A * B)); trace_gen_quad_form(P, A, L) == sum(diagonal(P * L' * A * L))
determinant(S[{2, 1, 3}]) == -exp(log_determinant(S)); log_determinant_spd(W) == log_determinant(W)
qr_thin_R(X) == cholesky_decompose(crossprod(X))'; qr_thin_Q(X) == X * inverse(cholesky_decompose(crossprod(X))')
qr_Q(X) * qr_R(X) == X; crossprod(qr_Q(X)) == diag_matrix(rep_vector(1, 4)); qr_thin(X').1 * qr_thin(X').2 == X'
singular_values(X) == sqrt(-eigenvalues_sym(-crossprod(X))); svd_U(X') * diag_matrix(svd(X').2) * svd_V(X')' == X'
square(svd_V(X)) == square(eigenvectors_sym(-crossprod(X)))
gp_exp_quad_cov({v}, {g, q}, s, {a, b, t}) == [s^2 * exp(-columns_dot_self([(v - g)' ./ [a, b, t], (v - q)' ./ [a, b, t]]') / 2)]
gp_matern32_cov({v, g}, s, to_array_1d(q)) == gp_matern32_cov({v ./ q, g ./ q}, s, 1.0)
gp_periodic_cov({m}, {z, a}, s, b, t) == [s^2 * exp(-2 * square(sin(pi() * (m - [z, a]) / t) / b))]
gp_dot_prod_cov({v, g}, s) == s^2 + crossprod(append_col(v, g))
hmm_marginal(to_matrix(p[1:36], 3, 12), P, th) == forward(to_matrix(p[1:36], 3, 12), P, th)
hmm_hidden_state_prob(B, P, th)[:, 1] == th .* exp(B[:, 1]) .* (P * exp(B[:, 2])) / exp(forward(B, P, th))
gaussian_dlm_obs_lpdf(P[1:2, 1:2] | B, A, q[1:2], S, v, T) == two_steps(P[1:2, 1:2], B, A, diag_matrix(q[1:2]), S, v, T)
gaussian_dlm_obs_lpdf(B | P, A, R, S, v, T) == two_steps(B, P, A, R, S, v, T)
simplex_unconstrain(simplex_constrain({v, g})) == {v, g}; cov_matrix_unconstrain(cov_matrix_constrain(p[1:6], 3)) == p[1:6]
stochastic_row_unconstrain(stochastic_row_constrain(B)) == B; sum_to_zero_unconstrain(sum_to_zero_constrain(B)) == B
corr_matrix_unconstrain(corr_matrix_constrain(v, 3)) == v; ordered_unconstrain(ordered_constrain(v)) == v
"""  # noqa: E501

# Each adds to the Jacobian, and is equal to a value and a term.
JACOBIANS = """
lower_bound_jacobian(v, z) == z + exp(v) == sum(v); offset_multiplier_jacobian(A, z, s) == z + s * A == 9 * log(s)
simplex_jacobian(v) == simplex_constrain(v) == sum(log(simplex_constrain(v))) + log(4) / 2
"""

# Each with its count of free numbers.
TYPES = """
ordered[4] 4; positive_ordered[4] 4; unit_vector[4] 4; sum_to_zero_vector[5] 4; simplex[5] 4; sum_to_zero_matrix[3,4] 6
cholesky_factor_corr[5] 10; corr_matrix[5] 10; cov_matrix[4] 10; cholesky_factor_cov[4,3] 9; cholesky_factor_corr[9] 36
"""

# A type, the matrix of its free numbers, and its value from its two simplexes.
STOCHASTIC = [
    ("row_stochastic_matrix[2, 4]", "matrix[2, 3]", "c[{}]'", "[x', y']"),
    ("column_stochastic_matrix[4, 2]", "matrix[3, 2]", "c[:, {}]", "append_col(x, y)"),
]

Case = dict[str, object]


def split(text: str) -> list[str]:
    return [item.strip() for item in re.split("[;\n]", text) if item.strip()]


def densities(entry: str, tails: bool, singly: bool) -> list[str]:
    """Return the whole log-density, and what ~ keeps of it when each argument varies alone."""
    name, *args = entry.split()
    reals = [k for k, arg in enumerate(args) if NAME.search(arg)]

    def call(suffix: str) -> str:
        return f"target += {name}_{suffix}({' | '.join(filter(None, [args[0], ', '.join(args[1:])]))});"

    def tilde(varying: list[int]) -> str:
        outcome, *parameters = (arg if k in varying else twin(arg) for k, arg in enumerate(args))
        return f"{outcome} ~ {name}({', '.join(parameters)});"

    choices = [reals] if ALL_VARY.search(name) else [[k] for k in reals]
    statements = [call("lpdf" if 0 in reals else "lpmf"), *(tilde(ks) for ks in choices if singly)]
    return [*statements, call("lcdf"), call("lccdf")] if tails else statements


def cases() -> list[tuple[Case, Case]]:
    """Return each case, and what stanli runs for it."""
    model = [s for entry in split(UNIVARIATE) for s in densities(entry, entry.split()[0] not in NO_TAILS, singly=True)]
    seen = {entry.split()[0] for entry in split(UNIVARIATE)}
    for entry in split(MULTIVARIATE):
        model += densities(entry, tails=False, singly=entry.split()[0] not in seen)
        seen.add(entry.split()[0])
    model += [f"target += digest({e});" for e in split(EXPRESSIONS)]
    plain: list[Case] = [{"model": s} for s in model]
    for kind, free in map(str.split, split(TYPES)):
        plain.append({"parameters": f"{kind} c;", "model": "target += digest(c);", "free": int(free)})
    pairs = [(case, case) for case in plain]
    for ours, theirs in (entry.split(" == ") for entry in split(EQUAL)):
        pairs.append(({"model": f"target += digest({ours});"}, {"model": f"target += digest({theirs});"}))
    for ours, theirs, term in (entry.split(" == ") for entry in split(JACOBIANS)):
        pairs.append(
            ({"jacobians": f"jacobian += digest({ours});"}, {"model": f"target += digest({theirs}) + {term};"})
        )
    for kind, free, part, value in STOCHASTIC:
        parts = " ".join(f"vector[4] {x} = simplex_constrain({part.format(k)});" for k, x in enumerate("xy", 1))
        total = f"{parts} target += digest({value}) + sum(log(x .* y)) + log(4);"
        case: Case = {"parameters": f"{kind} c;", "model": "target += digest(c);", "free": 6}
        pairs.append((case, case | {"parameters": f"{free} c;", "model": total}))
    return pairs


def used(declarations: str, statements: str) -> str:
    kept = ""
    for declaration in reversed(declarations.split(";")[:-1]):
        if declaration.split(" = ")[0].split()[-1] in re.findall(r"\w+", kept + statements):
            kept = f"{declaration};{kept}"
    return kept


def run(case: Case) -> list[float]:
    text, statements = (HERE / "library.stan").read_text(), " ".join(map(str, case.values()))
    text = text.replace("//TWINS", used(twin(VALUES), statements)).replace("//VALUES", used(VALUES, statements))
    for block in ("parameters", "model"):
        text = text.replace("//" + block.upper(), str(case.get(block, "")))
    point = np.array(POINT[: 40 + int(str(case.get("free", 0)))])
    density, gradient = stanli.Model(stan_code=text, data={"dp": POINT[:40]}).log_prob_grad(point)
    return [density, *gradient]


def main() -> None:
    rows = []
    for case, equal in cases():
        density, *gradient = (float(f"{x:.14g}") for x in run(equal))
        answer = {"density": density, "gradient": {i: g for i, g in enumerate(gradient) if g != 0}}
        rows.append(json.dumps(case | answer, separators=(",", ":"), allow_nan=False))
    head, body = json.dumps({"point": POINT, "values": VALUES, "twins": twin(VALUES)}), ",\n".join(rows)
    (HERE / "library.json").write_text(f'{head[:-1]}, "cases": [\n{body}\n]}}\n')


if __name__ == "__main__":
    main()
