// A team's OpScan, with a block for each team and value. Each thread takes a run of lanes.

template <class S> void scan(const float* factWords, float* memory) {
  const long long count = reinterpret_cast<const long long*>(factWords)[0];
  double* values = reinterpret_cast<double*>(memory) + (S::At + blockIdx.x % S::Values) * count + (long long)(blockIdx.x / S::Values) * S::Team;
  double* runs = reinterpret_cast<double*>(shared);
  const double none = S::Largest ? __longlong_as_double(0xfff0000000000000ull) : 0;
  auto join = [](double a, double b) { return S::Largest ? (b > a ? b : a) : a + b; };
  constexpr Index Run = (S::Team + S::Threads - 1) / S::Threads;
  const Index me = threadIdx.x, from = me * Run, to = from + Run < S::Team ? from + Run : S::Team;

  double sum = none;
  for (Index i = from; i < to; i++) sum = join(sum, values[i]);
  for (Index distance = 1; distance < S::Threads; distance *= 2) {
    runs[me] = sum;
    __syncthreads();
    if (me >= distance) sum = join(runs[me - distance], sum);
    __syncthreads();
  }
  runs[me] = sum;
  __syncthreads();
  sum = me > 0 ? runs[me - 1] : none;
  for (Index i = from; i < to; i++) {
    const double value = values[i];
    values[i] = sum, values[S::Values * count + i] = runs[S::Threads - 1];
    sum = join(sum, value);
  }
}
