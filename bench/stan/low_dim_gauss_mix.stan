data { int N; vector[N] y; }
parameters { real mu1; real<lower=mu1> mu2; vector<lower=0>[2] sigma; real<lower=0, upper=1> theta; }
model {
  [mu1, mu2] ~ normal(0, 2);
  sigma ~ normal(0, 2);
  theta ~ beta(5, 5);
  // Whole vectors spare the loop over log_mix.
  vector[N] first = log(theta / sigma[1]) - 0.5 * square((y - mu1) / sigma[1]);
  vector[N] second = log((1 - theta) / sigma[2]) - 0.5 * square((y - mu2) / sigma[2]);
  target += sum(first) + sum(log1p_exp(second - first));
}
