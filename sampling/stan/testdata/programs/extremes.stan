// Generalised extreme values, whose shape is bounded by the data, and an asymmetric Laplace distribution.
functions {
  real gev_lpdf(real y, real mu, real sigma, real xi) {
    real z = (y - mu) / sigma;
    if (xi == 0) return -log(sigma) - z - exp(-z);
    return -log(sigma) - (1 + 1 / xi) * log(1 + xi * z) - pow(1 + xi * z, -1 / xi);
  }
  real within(real xi, vector y, vector mu, real sigma) {
    vector[rows(y)] z = (y - mu) / sigma;
    vector[2] bounds = [-inv(min(z)), -inv(max(z))]';
    return inv_logit(xi) * (max(bounds) - min(bounds)) + min(bounds);
  }
  real check(real y, real q) { if (y < 0) return y * (q - 1); else return y * q; }
}
#include data.stan
parameters { real b, free_xi; real<lower=0> sigma; }
model {
  real xi = within(free_xi, y, b * x, sigma);
  for (n in 1:N) target += gev_lpdf(y[n] | b * x[n], sigma, xi) - check((y[n] - b) / sigma, 0.3);
}
