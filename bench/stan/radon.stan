data { int N; int J; array[N] int county_idx; vector[N] log_uppm; vector[N] floor_measure; vector[N] log_radon; }
transformed data { matrix[N, 2] X = append_col(log_uppm, floor_measure); }
parameters { vector[J] alpha; vector[2] beta; real mu; real<lower=0> tau; real<lower=0> sigma; }
model {
  mu ~ normal(0, 10);
  tau ~ std_normal();
  sigma ~ std_normal();
  beta ~ normal(0, 10);
  alpha ~ normal(mu, tau);
  log_radon ~ normal_id_glm(X, alpha[county_idx], beta, sigma);
}
