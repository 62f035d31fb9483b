package stan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
)

// rowsProgram has N rows in 7 groups of unequal size, and takes the statements of a model block.
const rowsProgram = `
functions {
  real bump(real x) { return x / (1 + x * x); }
  real ramp(real x) { if (x < -0.5) return -0.5; if (x > 0.5) return x * x; return x; }
  real total(vector v) { return rows(v) == 0 ? 0 : v[1] + 0.5 * total(v[2:]); }
  real root(real a) { real x = a + 1; while (1) { real next = (x + a / x) / 2; if (abs(next - x) < 1e-14) return next; x = next; } return 0; }
  vector first_above(real x, real by) { for (k in 1:500) if (x + k * by > 9) return [k * by, x]'; reject("none"); }
  real series(real log_rate, real power) {
    real total = 0; int k = 1; int done = 0;
    if (power <= 0) reject("the series has no sum");
    if (log_rate > 0.8) return log_rate;
    while (!done) {
      vector[21] terms; int i = 1;
      terms[1] = total;
      while (i <= 20) { terms[i + 1] = power * (k * log_rate - lgamma(k + 1)); k += 1; i += 1; if (terms[i] < -36) { done = 1; break; } }
      total = log_sum_exp(terms[1:i]);
    }
    return total;
  }
  real partial(array[] real part, int from, int to, vector z) { return -(to_row_vector(part) * z[from:to]); }
}
data { int N; }
transformed data {
  int K = 20;
  vector[N] y; array[N] int g; matrix[N, K] X;
  for (n in 1:N) {
    y[n] = (n * 37 %% 101) / 50.0 - 1 + n * 1e-7;
    g[n] = (n * n + n / 3) %% 7 + 1;
    for (k in 1:K) X[n, k] = (n * k * k %% 23) / 23.0 - 0.5;
  }
}
parameters { real<lower=0> s; real<lower=-1, upper=1> rho; vector[7] a; vector[K] beta; vector[N] z; }
model { %s }`

var rowsModels = map[string]string{
	"vectorised":       `target += -(y - a[g] - s * z) .* (y - a[g] - s * z);`,
	"scalar loop":      `for (n in 1:N) { real r = y[n] - a[g[n]] - s * z[n]; target += -r * r; }`,
	"matrix":           `vector[N] r = y - X * beta; target += -r' * r * s;`,
	"written product":  `for (n in 1:N) { real mu = rho; for (k in 1:K) mu += X[n, k] * beta[k]; target += bump(mu - y[n]); }`,
	"accumulator":      `real lp = s; for (n in 1:N) lp = lp + bump(z[n]) - y[n] * rho; target += bump(lp / N);`,
	"branch on data":   `for (n in 1:N) if (y[n] > 0) target += bump(z[n] * s); else if (g[n] == 2) continue; else target += a[g[n]] * z[n];`,
	"branch on values": `for (n in 1:N) target += z[n] > 0 && y[n] < rho ? ramp(z[n] * s) : bump(z[n]);`,
	"early break":      `for (n in 1:N) for (k in 1:4) { if (beta[k] * z[n] > 0.2) break; if (k == 2) continue; target += bump(beta[k] + y[n]); }`,
	"recurrence":       `real h = s; for (n in 1:N) { h = rho * h + bump(z[n] - h); target += -(y[n] - h) * (y[n] - h); }`,
	"only its end":     `real h = 1; for (n in 1:N) h = rho * bump(h) + z[n]; target += h;`,
	"two lags":         `vector[N] h; h[1] = 0; h[2] = s; for (n in 3:N) h[n] = 0.5 * rho * h[n - 1] - 0.2 * h[n - 2] + z[n]; target += -h' * h;`,
	"with gaps":        `real h = 0; for (n in 1:N) { h = y[n] > 0.3 ? bump(h + z[n]) : rho * h + s; target += h * y[n]; }`,
	"one for a group":  `vector[7] h = a; for (n in 1:N) { h[g[n]] = bump(h[g[n]] * rho + z[n]); target += h[g[n]] * y[n]; }`,
	"of a vector": `matrix[3, 3] A = to_matrix(beta[1:9], 3, 3) / 4; vector[3] h = a[1:3];
		for (n in 1:N) { h = A * h + z[n]; target += bump(h[2] - y[n]); }`,
	"convolution": `vector[N] h = z; for (n in 2:N) { int m = n > 21 ? 20 : n - 1; h[n] += bump(beta[1:m]' * h[n - m:n - 1]); }
		target += -h' * h;`,
	"ragged":       `int at = 1; for (j in 1:N / 12) { target += bump(sum(segment(z, at, j % 21 + 1))); at += j % 21 + 1; }`,
	"outer sum":    `matrix[5, N] m; for (j in 1:5) m[j] = a[j] + s * z'; target += -m .* m; target += m[2, 3];`,
	"two products": `matrix[N, 2] h = X * append_col(beta, reverse(beta)); target += -h .* h; target += bump(sum(z' * h));`,
	"partly data":  `vector[N] v = y; for (n in 1:N) if (g[n] < 3) v[n] = z[n]; target += -(v - rho) .* (v - rho) .* v;`,
	"quadratic":    `for (n in 1:N) target += -(y[n] - a[1 + g[n] % 2] - rho * X[n, 3]) * (y[n] + 1e3 - rho) / s * g[n];`,
	"factor": `int m = min(N, 35); matrix[m, m] L = cholesky_decompose(add_diag(z[1:m] * z[1:m]', s + 1));
		target += -dot_self(L * y[1:m]) + sum(log(diagonal(L))) + sum(L * L' - tcrossprod(L));`,
	"many histories": `for (n in 1:N) { real lp = z[n]; for (k in 1:11) lp = (n * 2749 / k + n / 7) % 2 ? bump(lp + beta[k]) : lp * rho; target += lp; }`,
	"Kalman filter": `matrix[3, 3] F = to_matrix(beta[1:9], 3, 3) / 3; matrix[2, 3] H = [[1, 0, 1], [0, 1, 0]];
		vector[3] m = a[1:3]; matrix[3, 3] P = identity_matrix(3);
		for (n in 1:N) {
			P = add_diag(quad_form_sym(P, F), s); matrix[2, 2] S = add_diag(quad_form_sym(P, H'), 1); vector[2] e = [y[n], z[n]]' - H * m;
			if (g[n] != 3) { target += multi_normal_lpdf(e | [0, 0], S);
				 matrix[3, 2] G = P * H' / S; m += G * e; P -= G * H * P; P = (P + P') / 2; }
		}`,
	"equal rows":    `for (n in 1:N) target += bump(a[g[n]] + (y[n] > 0));`,
	"chosen index":  `for (n in 1:N) { int k = 1 + (z[n] > 0) + (z[n] > 0.5); vector[3] v = a[1:3]; v[k] = s; target += bump(v[2] * a[k]); }`,
	"recursion":     `for (n in 1:N) target += bump(total(a[1:g[n]]) * z[n]);`,
	"reduce_sum":    `target += reduce_sum(partial, to_array_1d(y), 1, z .* z);`,
	"unmet reject":  `for (n in 1:N) { if (z[n] > 50) reject("z is ", z[n]); else if (z[n] < -50) target += a[9]; target += bump(z[n]); }`,
	"a side is NaN": `for (n in 1:N) target += z[n] > 100 ? s / (0.0 * z[n]) : bump(z[n]);`,
	"a series": `for (n in 1:N) { real term = 1, sum = 0, unset; int k = 0;
		while (abs(term) > 1e-15) { sum += term; k += 1; unset = sqrt(-s); term *= (z[n] + y[n] * s) / k; } target += bump(sum); }`,
	"in batches": `for (n in 1:N) target += series(z[n] + y[n] / 9, s / 2);`,
	"kept terms": `for (n in 1:N) { vector[2000] t; int k = 2; t[1] = 0; t[2] = z[n];
		while (t[k] > t[k - 1] || t[k] > -30) { k += 1; t[k] = t[k - 1] + z[n] - s * log(k - 1); } target += log_sum_exp(t[1:k]); }`,
	"Newton's method":  `for (n in 1:N) target += root(s + z[n] * z[n]);`,
	"a long search":    `for (n in 1:N) { vector[2] v = first_above(z[n], s); target += v[1] * v[2]; }`,
	"a range's end":    `for (n in 1:N) for (k in (z[n] > 0):to_int(3 + 4 * s * z[n])) { if (k == 2) continue; target += normal_lpdf(y[n] | k * rho, 1 + k * k); }`,
	"a vector's turns": `vector[3] v = a[1:3]; matrix[3, 3] A = to_matrix(beta[1:9], 3, 3) / 9; while (norm2(v) > 1e-3) { target += v[1]; v = A * v; }`,
	"an element":       `vector[N] h = z; for (n in 1:N) while (h[n] < 2) h[n] += s + X[n, 2] * X[n, 2]; target += -h' * h;`,
	"a count's range":  `real x = s; int turns = 0; while (x < 9) { x += 2 + a[1 + turns % 7]; turns += 1; } target += x * sum(beta[2:turns]) + max(a[:3 + (x > 9)]);`,
	"a row's product":  `for (n in 1:N) { real x = 0.1; while (x < 3) x += 0.5 + bump(X[n] * beta * x) * 0.5; target += x; }`,
	"reads its total":  `target += -z' * z; target += bump(target() / N);`,
}

func rowsModel(t testing.TB, statements string, n int) (*Model, []float64) {
	m := bind(t, fmt.Sprintf(rowsProgram, statements), fmt.Sprintf(`{"N": %d}`, n))
	random, point := rand.New(rand.NewPCG(1, 2)), make([]float64, m.Dim())
	for i := range point {
		point[i] = 2*random.Float64() - 1
	}
	return m, point
}

// plainly returns the log-density by running the program on numbers, with no graph.
func plainly(m *Model, point []float64) (total float64) {
	for _, x := range summands(m.data.Fork(), trace.Consts(point), true) {
		total += x.Float()
	}
	return total
}

// checkAgainstPlainRuns compares each layout and the interpreter with a plain run, and with its slope in one direction.
func checkAgainstPlainRuns(t *testing.T, m *Model, point []float64) {
	t.Helper()
	interpreted := *m
	interpreted.density = nil
	density, want := gradientAt(t, &interpreted, layouts[1], point)
	near(t, "the interpreted density", []float64{density}, []float64{plainly(m, point)}, 1e-11)
	const h = 1e-6
	ahead, behind, slope := make([]float64, len(point)), make([]float64, len(point)), 0.0
	for i, x := range point {
		direction := math.Cos(float64(i))
		ahead[i], behind[i] = x+h*direction, x-h*direction
		slope += direction * want[i]
	}
	near(t, "the slope", []float64{slope}, []float64{(plainly(m, ahead) - plainly(m, behind)) / (2 * h)}, 1e-5)
	for _, layout := range layouts {
		got, gradient := gradientAt(t, m, layout, point)
		near(t, "the density", []float64{got}, []float64{density}, 1e-11)
		near(t, "the gradient", gradient, want, 1e-10)
	}
}

func TestRolledLoopsComputeWhatTheProgramDoes(t *testing.T) {
	for name, statements := range rowsModels {
		for _, n := range []int{5, 131} {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				m, point := rowsModel(t, statements, n)
				if m.density == nil {
					t.Fatal(m.Warnings())
				}
				checkAgainstPlainRuns(t, m, point)
			})
		}
	}
}

func TestCodeDoesNotGrowWithTheRows(t *testing.T) {
	for name, statements := range rowsModels {
		small, _ := rowsModel(t, statements, 500)
		large, _ := rowsModel(t, statements, 2000)
		if few, many := small.density.Steps(), large.density.Steps(); many > few+few/4+8 || many > 600 {
			t.Errorf("%s has %d steps for 500 rows, and %d for 2000", name, few, many)
		}
	}
}

func TestAScalarLoopCostsWhatItsVectorisedFormDoes(t *testing.T) {
	cost := func(name string) int {
		m, _ := rowsModel(t, rowsModels[name], 1000)
		return lanes.Compile(gradientStep(m), 4).Cost()
	}
	if loop, vectorised := cost("scalar loop"), cost("vectorised"); loop > vectorised {
		t.Errorf("the loop takes %d instructions, and the vectors %d", loop, vectorised)
	}
}

func TestARunningSumIsThatOfTheKeptTerms(t *testing.T) {
	const series = `vector[300] t; int k = 0; while (k < 2 || t[k] + t[k - 1] > 1e-6) { k = k + 1; t[k] = pow(inv_logit(s), k); }
		target += sum(t[1:k]);`
	rewritten, point := rowsModel(t, series, 5)
	kept, _ := rowsModel(t, series+"target += 0 * t[1];", 5)
	density, _ := gradientAt(t, rewritten, layouts[0], point)
	near(t, "the density", []float64{density}, []float64{plainly(kept, point)}, 1e-14)
	if rewritten.density == nil || kept.density != nil {
		t.Errorf("the warnings are %v and %v", rewritten.Warnings(), kept.Warnings())
	}
	short, _ := rowsModel(t, strings.Replace(series, "300", "3", 1), 5)
	if density, _ := gradientAt(t, short, layouts[0], point); density > math.Inf(-1) {
		t.Errorf("terms beyond the vector give %v", density)
	}
}

func TestALoopThatUpdatesAVectorInPlaceReadsItsOldElements(t *testing.T) {
	for _, update := range []string{"fmax(t[k], 0)", "t[k] > 0 ? 1 : -1", "t[k] + t[k - 1]", "t[k]^2"} {
		const start, end = "vector[3] t = [1, s, -2 * s]'; ", "; } target += sum(t[1:k]);"
		counted, point := rowsModel(t, start+"int k = 3; for (i in 2:3) { t[i] = "+strings.ReplaceAll(update, "[k", "[i")+end, 5)
		tested, _ := rowsModel(t, start+"int k = 1; while (k < 3) { k += 1; t[k] = "+update+end, 5)
		near(t, update, []float64{plainly(tested, point)}, []float64{plainly(counted, point)}, 1e-14)
	}
}

func TestWhatCannotBeRolledIsInterpreted(t *testing.T) {
	for _, statements := range []string{
		`real x = s; int turns = 0; while (x < 40) { x *= 1.5 + bump(rho); turns += 1; } target += x * mean(z[1:turns]);`,
		`real x = s; while (x < 9) { real by = 0; while (by < 1) by += s * x; x += by; } target += x;`,
		`target += -s; while (target() < 9) target += s;`,
	} {
		m, point := rowsModel(t, statements, 30)
		if len(m.Warnings()) != 1 || m.Warnings()[0].Kind != Interpreted || !strings.Contains(m.Warnings()[0].Error(), "line 33") {
			t.Errorf("the warnings are %v", m.Warnings())
		}
		checkAgainstPlainRuns(t, m, point)
	}
}

// BenchmarkRows times all that comes before the first gradient, for ten times the rows each time.
func BenchmarkRows(b *testing.B) {
	for _, name := range []string{"scalar loop", "written product", "branch on data", "recurrence"} {
		for _, n := range []int{1e3, 1e4, 1e5} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					m, _ := rowsModel(b, rowsModels[name], n)
					lanes.Compile(gradientStep(m), 4)
				}
			})
		}
	}
}
