// The data of all these programs: 24 rows in 4 groups.
data {
  int<lower=1> N;
  int<lower=1> J;
  vector[N] x;
  vector[N] y;
  vector<lower=0>[N] t;
  array[N] int<lower=0> k;
  array[N] int<lower=1, upper=J> g;
}
