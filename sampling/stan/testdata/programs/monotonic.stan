// A monotonic effect, and correlated slopes by group, in the style of brms.
functions {
  real mo(vector scale, int i) {
    if (i == 0) return 0;
    return rows(scale) * sum(scale[1:i]);
  }
  matrix scaled(matrix z, vector SD, matrix L) { return transpose(diag_pre_multiply(SD, L) * z); }
}
#include data.stan
parameters { real b; simplex[3] steps; real<lower=0> sigma; vector<lower=0>[2] sds; matrix[2, J] z; cholesky_factor_corr[2] L; }
transformed parameters {
  matrix[J, 2] r = scaled(z, sds, L);
  real lprior = dirichlet_lpdf(steps | rep_vector(1, 3)) + lkj_corr_cholesky_lpdf(L | 1);
  lprior += student_t_lpdf(sds | 3, 0, 2.5) - 2 * student_t_lccdf(0 | 3, 0, 2.5);
}
model {
  vector[N] mu = rep_vector(0.0, N);
  for (n in 1:N) mu[n] += b * mo(steps, g[n] - 1) + r[g[n], 1] + r[g[n], 2] * x[n];
  target += normal_lpdf(y | mu, sigma) + lprior + std_normal_lpdf(to_vector(z));
}
generated quantities {
  corr_matrix[2] C = multiply_lower_tri_self_transpose(L);
  vector<lower=-1, upper=1>[1] cor;
  for (j in 1:2) for (i in 1:(j - 1)) cor[choose(j - 1, 2) + i] = C[i, j];
}
