// Counts of an unknown population, which is summed out and then drawn.
#include data.stan
parameters { real a; real<lower=0, upper=1> p; }
transformed parameters {
  array[N] vector[21] lp;
  for (n in 1:N) for (j in 1:21) lp[n, j] = poisson_log_lpmf(k[n] + j - 1 | a) + binomial_lpmf(k[n] | k[n] + j - 1, p);
}
model { for (n in 1:N) target += log_sum_exp(lp[n]); }
generated quantities {
  array[N] int population, k_rep;
  for (n in 1:N) {
    population[n] = categorical_rng(softmax(lp[n])) + k[n] - 1;
    k_rep[n] = binomial_rng(population[n], p);
  }
  array[N] int order = sort_indices_desc(population);
  vector[N] ranked = x[order];
  array[N] int tally = rep_array(0, N);
  for (n in 1:N) tally[order[n]] += n;
}
