// A change point that is summed out, and drawn afterwards.
#include data.stan
parameters { real<lower=0> early, late; }
transformed parameters {
  vector[N] lp;
  {
    vector[N + 1] e = zeros_vector(N + 1), l = zeros_vector(N + 1);
    for (n in 1:N) { e[n + 1] = e[n] + poisson_lpmf(k[n] | early); l[n + 1] = l[n] + poisson_lpmf(k[n] | late); }
    lp = rep_vector(-log(N) + l[N + 1], N) + head(e, N) - head(l, N);
  }
}
model { early ~ exponential(1); late ~ exponential(1); target += log_sum_exp(lp); }
generated quantities {
  int<lower=1, upper=N> s = categorical_logit_rng(lp);
  int before = sum(k[1:(s - 1)]);
  real mean_after = mean(to_vector(k[s:N]));
  real mean_before = s > 1 ? mean(head(t, s - 1)) : 0;
  array[N] int k_rep;
  for (n in 1:(s - 1)) k_rep[n] = poisson_rng(early);
  for (n in s:N) k_rep[n] = poisson_rng(late);
}
