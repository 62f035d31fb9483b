// Each part of the language, for comparison with CmdStan. It draws nothing, so that all its results can be compared.
// It truncates no normal distribution, since CmdStan has only about five digits of that gradient.
functions {
#include "helpers.stan"
  real tilted_lpdf(real y, real rate) { return exponential_lupdf(y | rate) + log1p(y); }
  real tilted_lccdf(real y, real rate) { return -rate * y; }
  real tilted_lcdf(real y, real rate) { return log1m_exp(-rate * y); }
  real coin_lpmf(int y, real p) { return y ? log(p) : log1m(p); }
  real slice_lpdf(array[] real part, int from, int to, vector mu, real s) { return normal_lupdf(part | mu[from:to], s); }
  vector job(vector shared, vector own, data array[] real x, data array[] int k) { return head(shared, k[1]) * own[1] * x[1]; }
  real shrunk_lp(real x) { x ~ normal(0, 3); return half(x); }
  real positive_jacobian(real u) { jacobian += u; return exp(u); }
  tuple(real, array[] int) split(vector v) { return (sum(v), {rows(v), cols(v)}); }
  real clipped(real x) { if (x < 0) return 0; else if (x > 1) return 1; return x; }
  int first_above(vector v, real limit) { for (i in 1:size(v)) if (v[i] > limit) return i; return 1; }
  void check(real x) { if (is_nan(x)) reject("x is ", x); }
}
data {
  int<lower=1> N;
  array[N] real<lower=0> y;
  array[N] int<lower=0> count;
  matrix[2, 3] M;
  array[2] vector[3] rows_;
  tuple(int, vector[2]) pair;
  array[2] tuple(real, tuple(int, array[2] real)) nested;
  array[0] real none;
}
transformed data {
  int a = 7, b = -2;
  array[6] int ints = {a %/% b, a % b, -a % 3, half(a), fibonacci(10), 1_000};
  array[3] int order = {3, 1, 2};
  int turns = 0;
  while (1) { turns += 1; if (turns % 2 == 1) continue; if (turns > 6) break; }
}
parameters {
  real mu;
  real<lower=0> s;
  real<upper=mu> below;
  real<lower=below, upper=mu + s> between;
  vector<offset=mu, multiplier=s>[3] v;
  vector<lower=rows_[1], upper=rows_[1] + 2>[3] w;
  array[2] matrix<lower=-1>[2, 3] cube;
  array[2, 2] simplex[3] p;
  ordered[3] cuts;
  cholesky_factor_corr[3] L;
  cov_matrix[2] Sigma;
  array[2] tuple(real<lower=0>, row_vector[2]) parts;
  real u;
}
transformed parameters {
  real<lower=0> e = positive_jacobian(u);
  real h = shrunk_lp(mu);
  matrix[2, 3] A = cube[1] .* M - cube[2] ./ 2;
  A[2, {1, 3}] = [s, mu];
  A[:, 2] *= 2;
}
model {
  check(mu);
  s ~ logistic(1, 2) T[0, ];
  below ~ cauchy(0, 2) T[, mu];
  between ~ logistic(0, 1) T[below, mu + s];
  v ~ cauchy(rows_[2], 2) T[-20, 20];
  y ~ logistic(mu, s) T[0, ];
  count ~ poisson(e) T[1, 12];
  count[1] ~ poisson(s) T[1, ];
  y[1] ~ tilted(s) T[0.1, ];
  target += tilted_lpdf(y[2] | s) + tilted_lupdf(y[3] | e);
  1 ~ coin(p[1, 2, 3]);
  target += reduce_sum(slice_lupdf, y[1:3], 1, v, s);
  target += -square(map_rect(job, v, rows_, {{1.0}, {0.5}}, {{2}, {3}}));
  for (m in cube) for (x in m) x ~ std_normal();
  for (part in parts) { part.1 ~ exponential(1); part.2 ~ normal(nested[2].2.2[1], pair.2'); }
  profile("rest") {
    target += -dot_self(A * w) / 50 + clipped(v[1]) + clipped(between) + w[first_above(v, 0)];
    cuts ~ normal(0, 2);
    L ~ lkj_corr_cholesky(2);
    Sigma ~ wishart(4, [[1, 0], [0, 2]]);
  }
}
generated quantities {
  array[6] int same = ints;
  array[9] real precedence = {-2 ^ 2, 2 ^ -1, 2 ^ 3 ^ 2, 1 - 2 - 3, !0 + 1, 1 < 2 == 1, (N > 0 ? 1 : 2.5) / 2, 12 * 7 %/% 2, 1 || 0 && 0};
  int turned = turns;
  vector[3] shuffled = v;
  shuffled[order] = shuffled;
  shuffled[2:] = shuffled[:2];
  matrix[2, 2] corner = cube[2][, 2:3];
  array[2] row_vector[2] picked = cube[:, 1, {3, 1}];
  array[2] vector[2] columns = cube[:, :, 3];
  real chained = cube[2:][1][2][order][1];
  array[2] tuple(real, row_vector[2]) copied = parts;
  copied[2].2[1] = nested[1].1;
  real total;
  array[2] int sizes;
  (total, sizes) = split(half(w));
  row_vector[2] solved = [1, 2] / Sigma;
  vector[2] left = Sigma \ pair.2;
  vector[6] flat = to_vector(A);
  matrix[3, 2] reshaped = to_matrix(A, 3, 2) + to_matrix(to_array_1d(M), 3, 2, 0) + rep_matrix(v, 2);
  matrix[3, 4] joined = append_col(v, append_row(A, w'));
  vector[3] powers = p[2, 1] .^ 2 + 2 .^ v;
  array[5] int measured = append_array(dims(rows_), {size(none), num_elements(cube)});
  array[3] int largest = rep_array(0, 3);
  largest[first_above(w, w[1])] = pair.1;
  real unset;
}
