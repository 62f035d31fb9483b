// Residuals with the covariance of an AR(1) series, in groups of unequal size.
functions {
  matrix factor_ar1(real ar, int n) {
    matrix[n, n] m = diag_matrix(rep_vector(1, n));
    vector[n - 1] gamma;
    for (i in 2:n) {
      gamma[i - 1] = pow(ar, i - 1);
      for (j in 1:(i - 1)) { m[i, j] = gamma[i - j]; m[j, i] = gamma[i - j]; }
    }
    return cholesky_decompose(m ./ (1 - ar^2));
  }
  array[] int sequence(int from, int to) {
    array[to - from + 1] int s;
    for (n in 1:num_elements(s)) s[n] = n + from - 1;
    return s;
  }
}
#include data.stan
parameters { real mu; real<lower=0> sigma; real<lower=-1, upper=1> ar; }
model {
  array[4] int ends = {0, 5, 14, N};
  matrix[10, 10] L = sigma * factor_ar1(ar, 10);
  for (i in 1:3) {
    int n = ends[i + 1] - ends[i];
    y[sequence(ends[i] + 1, ends[i + 1])] ~ multi_normal_cholesky(rep_vector(mu, n), L[1:n, 1:n]);
  }
}
