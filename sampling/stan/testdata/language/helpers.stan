real half(real x) { return x / 2; }
int half(int n) { return n %/% 2; }
vector half(vector v) { return v / 2; }
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
