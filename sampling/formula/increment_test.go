package formula

import "testing"

func TestAPriorBesideAVectorOfDensitiesCountsOnce(t *testing.T) {
	for text, times := range map[string]float64{
		"normal_lpdf(y | a, 1) + normal_lpdf(a | 0, 2)":                1,
		"normal_lpdf(a | 0, 2) + normal_lpdf(y | a, 1)":                1,
		"sum(normal_lpdf(y | a, 1)) + normal_lpdf(a | 0, 2)":           1,
		"normal_lpdf(y | a, 1) + normal_lpdf([a, a] | 0, 2)":           2,
		"normal_lpdf(y | a, 1) + rep_vector(normal_lpdf(a | 0, 2), 3)": 3,
	} {
		checkDensity(t, must(bindText("param a\ntarget += "+text, smallData)), func(x []float64) float64 {
			return logNormal(1, x[0], 1) + logNormal(2, x[0], 1) + logNormal(4, x[0], 1) + times*logNormal(x[0], 0, 2)
		})
	}
}

func TestANumberBesideAVectorOfDensitiesIsNeverRepeatedUnasked(t *testing.T) {
	for _, text := range []string{
		"target += normal_lpdf(y | a, 1) - log(Phi(a))",
		"target += -a^2 + 0.5 * normal_lpdf(y | a, 1)",
		"fit = normal_lpdf(y | a, 1); prior = normal_lpdf(a | 0, 1); both = fit + prior; target += both / 2",
	} {
		_, err := bindText("param a\n"+text, smallData)
		wantError(t, text, err, "added to a vector of 3 log-densities; to count it once, write sum")
	}
	mixture := "param a\ntarget += log_sum_exp(a + normal_lpdf(y | 0, 1), normal_lpdf(y | 3, 1)) - log1p_exp(a)"
	if _, err := bindText(mixture, smallData); err != nil {
		t.Error(err)
	}
}

func TestAStepCountsEachLogDensityOnce(t *testing.T) {
	m := must(bindDynamics(walk+"target += normal_lpdf([a[t], b[t]] | x[t], 1) + normal_lpdf(c[t] | x[t], 2)", nil))
	got := moment{state: []float64{0.5}, observed: []float64{1, 2, 3}}.run(1, weighs(m))[0][0]
	if want := logNormal(1, 0.5, 1) + logNormal(2, 0.5, 1) + logNormal(3, 0.5, 2); !near(got, want, 1e-14) {
		t.Errorf("got %v, want %v", got, want)
	}
}
