// Stopping-ratio and adjacent-category models.
functions {
  real sratio_lpmf(int y, real mu, real disc, vector thres) {
    int nthres = num_elements(thres);
    vector[nthres + 1] p;
    vector[nthres] q;
    int j = 1;
    while (j <= min(y, nthres)) {
      q[j] = log1m_inv_logit(disc * (thres[j] - mu));
      p[j] = log1m_exp(q[j]);
      for (i in 1:(j - 1)) p[j] = p[j] + q[i];
      j += 1;
    }
    if (y == nthres + 1) p[nthres + 1] = sum(q);
    return p[y];
  }
  real acat_lpmf(int y, real mu, real disc, vector thres) {
    vector[num_elements(thres) + 1] p = append_row(0, cumulative_sum(disc * (mu - thres)));
    return p[y] - log_sum_exp(p);
  }
}
#include data.stan
parameters { real b; vector[J - 1] thres; real<lower=0> disc; }
model { for (n in 1:N) target += sratio_lpmf(g[n] | b * x[n], disc, thres) + acat_lpmf(g[n] | b * y[n], 1, thres); }
