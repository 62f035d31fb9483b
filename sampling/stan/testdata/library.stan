// The frame of each case of library.py. A name that begins with d is the twin, in data, of one that depends on the parameters.
functions {
  real digest(real x) { return x; }
  real digest(array[] real x) { return digest(to_vector(x)); }
  real digest(row_vector x) { return digest(x'); }
  real digest(matrix x) { return digest(to_vector(x)) + rows(x); }
  real digest(array[,] real x) { return digest(to_matrix(x)); }
  real digest(array[] vector x) {
    real total = 0;
    for (i in 1:size(x)) total += digest(x[i]) / i;
    return total;
  }
  real digest(vector x) {
    real total = 0;
    for (i in 1:size(x)) total += x[i] * sqrt(i);
    return total;
  }
  vector predation(real t, vector y, real a, vector v, data real d) {
    return [(a - y[2] * d) * y[1], (y[1] * v[1] - 1) * y[2] + sin(t)^2]';
  }
  vector robertson(real t, vector y, real a, real b) {
    real slow = 0.04 * a * y[1] - 1e4 * b * y[2] * y[3];
    return [-slow, slow - 3e7 * y[2]^2, 3e7 * y[2]^2]';
  }
  vector chain(real t, vector y, vector rates) {
    vector[size(y)] flow = rates[1:size(y)] .* y;
    return append_row(0, flow[1:size(y) - 1]) - flow;
  }
  array[] real dose(real t, array[] real y, array[] real theta, data array[] real x_r, data array[] int x_i) {
    return {-theta[1] * y[1], theta[1] * y[1] - theta[2] * y[2]^x_i[1] / x_r[1]};
  }
  vector crossing(vector x, real a, real b) { return [x[1]^3 + x[2] - a, exp(x[2]) - b * x[1]]'; }
  vector old_crossing(vector x, vector theta, data array[] real x_r, data array[] int x_i) {
    return crossing(x, theta[1], theta[2] + x_r[1]);
  }
  real bump(real x, real xc, array[] real theta, data array[] real x_r, data array[] int x_i) {
    return exp(-square(x - theta[1]) / theta[2]);
  }
  real singular(real x, real xc, array[] real theta, data array[] real x_r, data array[] int x_i) {
    return x^(theta[1] - 1) * (x > 0.5 ? xc : 1 - x)^(theta[2] - 1);
  }
  real forward(matrix logs, matrix moves, vector start) {
    vector[rows(logs)] alpha = start .* exp(logs[:, 1]);
    for (t in 2:cols(logs)) alpha = (moves' * alpha) .* exp(logs[:, t]);
    return log(sum(alpha));
  }
  real two_steps(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
    matrix[3, 3] first = G * C0 * G' + W;
    matrix[cols(F), cols(F)] across = F' * G * first * F;
    matrix[2 * cols(F), 2 * cols(F)] joint = append_row(append_col(F' * first * F + V, across'),
                                                        append_col(across, F' * (G * first * G' + W) * F + V));
    return multi_normal_lpdf(to_vector(y) | append_row(F' * G * m0, F' * G * G * m0), (joint + joint') / 2);
  }
}
data {
  vector[40] dp;
}
transformed data {
  array[4] int ns = {2, 0, 3, 1};
  array[4] int ys = {1, 0, 0, 1};
  array[4] int ks = {1, 4, 2, 3};
  //TWINS
}
parameters {
  vector[40] p;
  //PARAMETERS
}
transformed parameters {
  {
    //VALUES
    //JACOBIANS
  }
}
model {
  //VALUES
  //MODEL
}
