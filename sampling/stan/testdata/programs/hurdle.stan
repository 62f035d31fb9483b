// Hurdle, zero-inflated and zero-one-inflated families.
functions {
  real hurdle_nb_lpmf(int y, real eta, real phi, real hu) {
    if (y == 0) return bernoulli_logit_lpmf(1 | hu);
    return bernoulli_logit_lpmf(0 | hu) + neg_binomial_2_log_lpmf(y | eta, phi) - log1m((phi / (exp(eta) + phi))^phi);
  }
  real inflated_lpmf(int y, real lambda, real zi) {
    if (y == 0) return log_sum_exp(bernoulli_lpmf(1 | zi), bernoulli_lpmf(0 | zi) + poisson_lpmf(0 | lambda));
    return bernoulli_lpmf(0 | zi) + poisson_lpmf(y | lambda);
  }
  real zero_one_lpdf(real y, real mu, real phi, real zoi, real coi) {
    row_vector[2] shape = [mu * phi, (1 - mu) * phi];
    if (y == 0) return bernoulli_lpmf(1 | zoi) + bernoulli_lpmf(0 | coi);
    else if (y == 1) return bernoulli_lpmf(1 | zoi) + bernoulli_lpmf(1 | coi);
    else return bernoulli_lpmf(0 | zoi) + beta_lpdf(y | shape[1], shape[2]);
  }
}
#include data.stan
parameters { vector[3] b; real<lower=0> phi; real<lower=0, upper=1> zi, coi; }
model {
  for (n in 1:N) {
    target += hurdle_nb_lpmf(k[n] | b[1] + b[2] * x[n], phi, b[3]) + inflated_lpmf(k[n] | exp(b[1]), zi);
    target += zero_one_lpdf(fmin(k[n] / 4.0, 1) | inv_logit(b[2] * x[n]), phi, zi, coi);
  }
}
