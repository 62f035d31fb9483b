// A Gaussian process by its spectral density, with a regularised horseshoe on other terms.
functions {
  vector density(array[] vector w, real sd, vector scale) {
    vector[dims(w)[1]] out;
    for (m in 1:rows(out)) out[m] = square(sd) * sqrt(2 * pi()) * prod(scale) * exp(-0.5 * dot_product(square(scale), square(w[m])));
    return out;
  }
  vector horseshoe(vector lambda, real tau, real c2) {
    vector[rows(lambda)] squares = square(lambda);
    return sqrt(c2 * squares ./ (c2 + tau^2 * squares)) * tau;
  }
}
#include data.stan
transformed data {
  array[6] vector[1] w;
  matrix[N, 6] basis;
  for (m in 1:6) { w[m, 1] = m * pi() / 6; basis[:, m] = sin(w[m, 1] * (x + 3)) / sqrt(3); }
}
parameters { real<lower=0> s, tau, slab; array[1] vector<lower=0>[1] scale; vector[6] z; vector<lower=0>[2] lambda; vector[2] u; }
model {
  vector[N] mu = basis * (sqrt(density(w, s, scale[1])) .* z);
  target += normal_id_glm_lupdf(y | append_col(x, t), mu, u .* horseshoe(lambda, tau, 4 * slab), 1);
  target += inv_gamma_lpdf(scale[1][1] | 2, 1) + student_t_lpdf(lambda | 1, 0, 1) - rows(lambda) * log(0.5);
}
