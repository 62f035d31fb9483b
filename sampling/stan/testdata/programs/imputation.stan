// Missing and mismeasured predictors, a nonlinear mean, and threads.
functions {
  real part_lpmf(array[] int rows, int from, int to, data vector y, vector x, vector b, real sigma) {
    vector[to - from + 1] mu = b[1] - b[2] * exp(-exp(b[3]) * x[from:to]);
    return skew_normal_lupdf(y[from:to] | mu, sigma, b[1]);
  }
}
#include data.stan
transformed data { array[3] int gaps = {2, 9, 17}; array[N] int all = linspaced_int_array(N, 1, N); }
parameters { vector[3] b, filled; vector[N] z; real<lower=0> sigma; }
model {
  vector[N] seen = x;
  seen[gaps] = filled;
  seen ~ normal(z, 0.5);
  target += reduce_sum(part_lpmf, all, 1, y, z, b, sigma);
}
