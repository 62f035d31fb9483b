// Counts whose normalising constant is a series, which ends when a bound on the rest is small.
functions {
  real term(real log_rate, real nu, int j) { return (j - 1) * log_rate - nu * lgamma(j); }
  real log_total(real log_rate, real nu) {
    int most = 10000;
    vector[most] terms;
    int j = 2;
    terms[1] = term(log_rate, nu, 1);
    terms[2] = term(log_rate, nu, 2);
    while ((terms[j] >= terms[j - 1] || terms[j] - log1m_exp(terms[j] - terms[j - 1]) >= -36) && j < most) {
      j += 1;
      terms[j] = term(log_rate, nu, j);
    }
    return log_sum_exp(terms[1:j]);
  }
}
#include data.stan
parameters { real a, b; real<lower=0> nu; }
model { for (n in 1:N) target += term(a + b * x[n], nu, k[n] + 1) - log_total(a + b * x[n], nu); }
generated quantities {
  int k_rep = 0;
  {
    real u = uniform_rng(0, 1), total = log_total(a, nu), sum = exp(-total);
    while (sum < u) { k_rep += 1; sum += exp(term(a, nu, k_rep + 1) - total); }
  }
}
