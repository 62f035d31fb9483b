// A conditional autoregression on a ring, by its sparse form.
#include data.stan
transformed data {
  matrix[N, N] W = rep_matrix(0, N, N);
  for (n in 1:N) { W[n, n % N + 1] = 1; W[n % N + 1, n] = 1; }
  vector[N] eigen = eigenvalues_sym(W / 2);
  vector[2 * N] w = csr_extract_w(W);
  array[2 * N] int v = csr_extract_v(W);
  array[N + 1] int u = csr_extract_u(W);
}
parameters { vector[N] phi; real<lower=0> tau; real<lower=0, upper=1> alpha; }
model {
  target += 0.5 * (N * log(tau) + sum(log1m(alpha * eigen)));
  target += -0.5 * tau * (2 * dot_self(phi) - alpha * dot_product(phi, csr_matrix_times_vector(N, N, w, v, u, phi)));
  k ~ poisson_log(phi + log(t));
}
