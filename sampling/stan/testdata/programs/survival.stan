// Censored, interval-censored and truncated times.
#include data.stan
parameters { real a, b; real<lower=0> shape; }
model {
  vector[N] scale = exp(a + b * x) / tgamma(1 + 1 / shape);
  for (n in 1:N) {
    if (g[n] == 1) target += weibull_lccdf(t[n] | shape, scale[n]);
    else if (g[n] == 2) target += log_diff_exp(weibull_lcdf(t[n] + 1 | shape, scale[n]), weibull_lcdf(t[n] | shape, scale[n]));
    else t[n] ~ weibull(shape, scale[n]) T[0.01, 20];
  }
}
generated quantities {
  vector[N] t_rep;
  for (n in 1:N) {
    t_rep[n] = weibull_rng(shape, exp(a));
    while (t_rep[n] < 0.01 || t_rep[n] > 20) t_rep[n] = weibull_rng(shape, exp(a));
  }
}
