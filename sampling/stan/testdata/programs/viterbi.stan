// A hidden Markov model by its own forward pass, and its best path.
#include data.stan
parameters { array[2] simplex[2] A; ordered[2] mu; }
model {
  array[N, 2] real f;
  array[2] real acc;
  for (j in 1:2) f[1, j] = normal_lpdf(y[1] | mu[j], 1);
  for (n in 2:N) for (j in 1:2) {
    for (i in 1:2) acc[i] = f[n - 1, i] + log(A[i, j]) + normal_lpdf(y[n] | mu[j], 1);
    f[n, j] = log_sum_exp(acc);
  }
  target += log_sum_exp(f[N]);
}
generated quantities {
  array[N] int<lower=1, upper=2> path;
  {
    array[N, 2] int back;
    array[N, 2] real best = rep_array(negative_infinity(), N, 2);
    for (j in 1:2) best[1, j] = normal_lpdf(y[1] | mu[j], 1);
    for (n in 2:N) for (j in 1:2) for (i in 1:2) {
      real p = best[n - 1, i] + log(A[i, j]) + normal_lpdf(y[n] | mu[j], 1);
      if (p > best[n, j]) { back[n, j] = i; best[n, j] = p; }
    }
    for (j in 1:2) if (best[N, j] == max(best[N])) path[N] = j;
    for (n in 1:(N - 1)) path[N - n] = back[N - n + 1, path[N - n + 1]];
  }
}
