package hmm

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/markov"
)

var device, nan = must(cpu.New(cpu.Options{})), math.NaN()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(t rapid.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	for i, b := range want {
		if a := got[i]; a != b && !(math.Abs(a-b) <= tolerance*max(1, math.Abs(b)) && !math.IsInf(b, 0)) {
			t.Fatalf("%s: value %d of %d is %v, want %v", what, i, len(want), a, b)
		}
	}
}

func engine(text string) *Engine { return must(New(device, must(Parse([]byte(text))))) }

func one(values ...float64) datasets.Series { return datasets.NewSeries(1, values) }

func randomRows(r *rand.Rand, rows, cols int, zeros float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	for i := range rows {
		row := m.RawRowView(i)
		for j := range row {
			if r.Float64() >= zeros {
				row[j] = r.ExpFloat64()
			}
		}
		row[r.IntN(cols)]++
		floats.Scale(1/floats.Sum(row), row)
	}
	return m
}

var kinds = []string{"categorical", "poisson", "diagonal", "full", "mixture", "full mixture"}

// randomModel's means are that far apart.
func randomModel(r *rand.Rand, kind string, k, dim int, zeros, apart float64) Model {
	m := Model{Chain: markov.Chain{Start: randomRows(r, 1, k, zeros).RawRowView(0), Transition: randomRows(r, k, k, zeros)}}
	g, n := Gaussian{}, k
	switch kind {
	case "categorical":
		m.Emission = Categorical{Probabilities: randomRows(r, k, 4, zeros)}
		return m
	case "poisson":
		rates := randomRows(r, 1, k, zeros).RawRowView(0)
		floats.Scale(10*apart, rates)
		m.Emission = Poisson{rates}
		return m
	case "mixture", "full mixture":
		g.Weights, n = randomRows(r, k, 2, zeros), 2*k
	}
	g.Means, g.Variances = mat.NewDense(n, dim, nil), randomRows(r, n, dim, 0)
	g.Means.Apply(func(_, _ int, _ float64) float64 { return apart * r.NormFloat64() }, g.Means)
	for c := 0; c < n && strings.HasPrefix(kind, "full"); c++ {
		root, covariance := randomRows(r, dim, dim+2, 0), new(mat.Dense)
		root.Apply(func(_, _ int, _ float64) float64 { return r.NormFloat64() }, root)
		covariance.Mul(root, root.T())
		g.Covariances, g.Variances = append(g.Covariances, covariance), nil
	}
	m.Emission = g
	return m
}

func covarianceOf(g Gaussian, component int) *mat.Dense {
	if g.Covariances != nil {
		return g.Covariances[component]
	}
	return mat.DenseCopyOf(mat.NewDiagDense(g.Means.RawMatrix().Cols, g.Variances.RawRowView(component)))
}

// logDensity is an emission's log-likelihood, by gonum.
func logDensity(e Emission, state int, y []float64) float64 {
	var seen []int
	var values []float64
	for d, v := range y {
		if !math.IsNaN(v) {
			seen, values = append(seen, d), append(values, v)
		}
	}
	if seen == nil {
		return 0
	}
	switch e := e.(type) {
	case Categorical:
		return math.Log(e.Probabilities.At(state, int(y[0])))
	case Poisson:
		if e.Rates[state] == 0 {
			return math.Log(1 - min(y[0], 1))
		}
		return distuv.Poisson{Lambda: e.Rates[state]}.LogProb(y[0])
	}
	g, terms := e.(Gaussian), []float64{}
	for c := state * g.perState(); len(terms) < g.perState(); c++ {
		whole, _ := distmv.NewNormal(g.Means.RawRowView(c), mat.NewSymDense(len(y), covarianceOf(g, c).RawMatrix().Data), nil)
		part, _ := whole.MarginalNormal(seen, nil)
		if terms = append(terms, part.LogProb(values)); g.Weights != nil {
			terms[len(terms)-1] += math.Log(g.Weights.At(state, len(terms)-1))
		}
	}
	return floats.LogSumExp(terms)
}

func logDensities(m Model, y []float64) (table []float64) {
	for row := range slices.Chunk(y, m.Dim()) {
		for state := range m.Start {
			table = append(table, logDensity(m.Emission, state, row))
		}
	}
	return table
}

func logJoint(m Model, table, path []float64) float64 {
	l := math.Log(m.Start[int(path[0])])
	for t, state := range path {
		if l += table[t*len(m.Start)+int(state)]; t > 0 {
			l += math.Log(m.Transition.At(int(path[t-1]), int(state)))
		}
	}
	return l
}

// enumerate sums over every path.
func enumerate(m Model, table []float64) (logLikelihood, best float64, posterior []float64) {
	k := len(m.Start)
	n, joints := len(table)/k, []float64{}
	pathOf := func(number int) (path []float64) {
		for range n {
			path, number = append(path, float64(number%k)), number/k
		}
		return path
	}
	for number := range int(math.Pow(float64(k), float64(n))) {
		joints = append(joints, logJoint(m, table, pathOf(number)))
	}
	logLikelihood, posterior = floats.LogSumExp(joints), make([]float64, len(table))
	for number, l := range joints {
		for t, state := range pathOf(number) {
			posterior[t*k+int(state)] += math.Exp(l - logLikelihood)
		}
	}
	return logLikelihood, slices.Max(joints), posterior
}

func TestAgainstEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		size := [][2]int{{1, 3}, {2, 7}, {3, 5}, {5, 4}, {11, 3}, {27, 2}}[r.IntN(6)]
		kind, k, dim, apart := kinds[r.IntN(len(kinds))], size[0], []int{1, 2, 3, 9}[r.IntN(4)], []float64{1, 40}[r.IntN(2)]
		zeros, models, series := []float64{0, 0.6}[r.IntN(2)], []Model{}, [][]float64{}
		for i := range 3 {
			models = append(models, randomModel(r, kind, k, dim, zeros, apart))
			source := models[i]
			if kind != "categorical" && kind != "poisson" { // data that the chain finds unlikely
				source.Transition = randomRows(r, k, k, 0)
			}
			_, y, _ := source.Simulate(r.Uint64(), []int{1 + r.IntN(size[1])})
			for j := range y.Values {
				if r.IntN(6) == 0 {
					y.Values[j] = nan
				}
			}
			series = append(series, y.Values)
		}
		e, data := must(New(device, models...)), datasets.NewSeries(models[0].Dim(), series...)
		smoothed, filtered, paths := must(e.Smooth(t.Context(), data)), must(e.Filter(t.Context(), data)), must(e.Decode(t.Context(), data))
		for i, m := range models {
			table := logDensities(m, series[i])
			l, best, posterior := enumerate(m, table)
			supplied := must(must(New(device, Model{m.Chain, Supplied{}})).Score(t.Context(), datasets.NewSeries(k, table)))
			near(t, "log-likelihood", []float64{smoothed.LogLikelihoods[i], filtered.LogLikelihoods[i], supplied.Total()}, []float64{l, l, l}, 1e-10)
			near(t, "smoothed", smoothed.Probabilities.At(i), posterior, 1e-9)
			near(t, "best path", []float64{paths.LogLikelihoods[i], logJoint(m, table, paths.States.At(i))}, []float64{best, best}, 1e-10)
			for end := k; end <= len(table); end += k {
				_, _, posterior := enumerate(m, table[:end])
				near(t, "filtered", filtered.Probabilities.At(i)[end-k:end], posterior[end-k:], 1e-9)
			}
			if again := must(Parse(must(m.JSON()))); string(must(again.JSON())) != string(must(m.JSON())) {
				t.Errorf("%s does not read back", must(m.JSON()))
			}
		}
	})
}

func TestLostMassIsRecovered(t *testing.T) {
	e := engine(`{"start": [0.5, 0.5], "transition": [[1, 0], [0, 1]], "emission": {"kind": "gaussian", "means": [[0], [10]], "variances": [[1], [1]]}}`)
	p := must(e.Smooth(t.Context(), one(slices.Concat(make([]float64, 20), slices.Repeat([]float64{10}, 21))...)))
	near(t, "log-likelihood", p.LogLikelihoods, []float64{-1038.369627}, 1e-9)
	near(t, "states", p.MostLikely().Values, slices.Repeat([]float64{1}, 41), 0)

	e = engine(`{"start": [1, 0], "transition": [[0.5, 0.5], [0.5, 0.5]], "emission": {"kind": "gaussian", "means": [[0], [50]], "variances": [[1], [1]]}}`)
	near(t, "a far start", must(e.Score(t.Context(), one(50))).LogLikelihoods, []float64{-1250.918939}, 1e-9)

	e = engine(`{"start": [0.5, 0.5, 0], "transition": [[0.999999999, 0, 1e-9], [0, 1, 0], [0, 0, 1]],
		"emission": {"kind": "gaussian", "means": [[0], [0], [10]], "variances": [[1], [1], [1]]}}`)
	near(t, "a rare move", must(e.Smooth(t.Context(), one(0, 10))).Probabilities.Values, []float64{1, 0, 0, 0, 0, 1}, 1e-12)
	near(t, "its path", must(e.Decode(t.Context(), one(0, 10))).States.Values, []float64{0, 2}, 0)
}

const umbrellas = `{"transition": [[0.9, 0.1], [0.3, 0.7]], "emission": {"kind": "categorical", "probabilities": [[0.2, 0.8, 0], [0.9, 0.1, 0]]}}`

func TestABadSeriesSpoilsNoOther(t *testing.T) {
	e, good := engine(umbrellas), []float64{0, 1, 1}
	data := datasets.NewSeries(1, good, []float64{0, 1, 2, 0}, nil, []float64{0.5}, []float64{0, -1}, []float64{1, math.Inf(1)}, good)
	filtered, paths, alone := must(e.Filter(t.Context(), data)), must(e.Decode(t.Context(), data)), must(e.Filter(t.Context(), one(good...)))
	near(t, "log-likelihoods", filtered.LogLikelihoods, []float64{alone.Total(), impossible, 0, impossible, impossible, impossible, alone.Total()}, 0)
	near(t, "the last series", filtered.Probabilities.At(6), alone.Probabilities.Values, 0)
	for i, want := range map[int]string{1: "step 2: no state", 3: "step 0: 0.5 is not one of", 4: "step 1: -1 is not", 5: "step 1: +Inf is not"} {
		if !strings.HasPrefix(filtered.Failures[i].Error(), want) || *paths.Failures[i] != *filtered.Failures[i] || !math.IsNaN(paths.States.At(i)[0]) {
			t.Errorf("series %d: got %v and %v, want %q", i, filtered.Failures[i], paths.Failures[i], want)
		}
	}
	if rows := filtered.Probabilities.At(1); floats.HasNaN(rows[:4]) || !math.IsNaN(rows[4]) {
		t.Errorf("the failed series is %v", rows)
	}
}

func TestADestinationKeepsItsMemoryAndNothingElse(t *testing.T) {
	e, ctx := engine(umbrellas), t.Context()
	spoilt, data := datasets.NewSeries(1, []float64{0, 2, 1, 1}, []float64{1, 1, 0}), datasets.NewSeries(1, nil, []float64{1, 0, nan, 0, 0})
	posterior, paths := must(e.Smooth(ctx, spoilt)), must(e.Decode(ctx, spoilt))
	memory := [2]*float64{&posterior.Probabilities.Values[0], &paths.States.Values[0]}
	if err := errors.Join(e.SmoothInto(ctx, &posterior, data), e.DecodeInto(ctx, &paths, data)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(posterior, must(e.Smooth(ctx, data))) || !reflect.DeepEqual(paths, must(e.Decode(ctx, data))) {
		t.Errorf("got %v and %v", posterior, paths)
	}
	if memory != [2]*float64{&posterior.Probabilities.Values[0], &paths.States.Values[0]} {
		t.Error("the results have moved")
	}
}

// The second state can never be reached, and explains the data far better than the first.
func TestAnUnreachableStateDoesNotOverflow(t *testing.T) {
	e := engine(`{"start": [1, 0], "transition": [[1, 0], [0, 1]], "emission": {"kind": "gaussian", "means": [[0], [9]], "variances": [[1], [1]]}}`)
	p := must(e.Smooth(t.Context(), one(slices.Repeat([]float64{9}, 100)...)))
	near(t, "states", p.Probabilities.Values, slices.Repeat([]float64{1, 0}, 100), 1e-12)
}

func TestLengthsInOneBatch(t *testing.T) {
	m := randomModel(rand.New(rand.NewPCG(1, 1)), "full", 3, 2, 0, 1)
	_, data, _ := m.Simulate(0, []int{1, 2, 1000, 7, 7, 30, 2, 999, 5, 64})
	e := must(New(device, m))
	all := must(e.Smooth(t.Context(), data))
	for i := range data.Count() {
		alone := must(e.Smooth(t.Context(), datasets.NewSeries(2, data.At(i))))
		near(t, "posterior", append(all.Probabilities.At(i), all.LogLikelihoods[i]), append(alone.Probabilities.Values, alone.Total()), 0)
	}
}

func TestTenMillionSteps(t *testing.T) {
	const n = 10_000_000
	e := engine(`{"transition": [[0.9, 0.1], [0.1, 0.9]], "emission": {"kind": "categorical", "probabilities": [[0.25, 0.75], [0.25, 0.75]]}}`)
	data := one(make([]float64, n)...)
	p, paths := must(e.Smooth(t.Context(), data)), must(e.Decode(t.Context(), data))
	near(t, "log-likelihoods", []float64{p.Total(), paths.Total()}, []float64{n * math.Log(0.25), n*math.Log(0.25) + (n-1)*math.Log(0.9) + math.Log(0.5)}, 1e-9)
	near(t, "extremes", []float64{slices.Min(p.Probabilities.Values), slices.Max(p.Probabilities.Values), slices.Max(paths.States.Values)}, []float64{0.5, 0.5, 0}, 1e-9)
}

// A lone series of a large model has its vectors along the states, and a batch across the series.
func TestALoneSeriesAgreesWithABatch(t *testing.T) {
	for i := range 2 * len(kinds) {
		r, ctx := rand.New(rand.NewPCG(uint64(i), 1)), t.Context()
		m := randomModel(r, kinds[i/2], 25+i, 2+i%2*7, 0.5, float64(1+i%2*40))
		source := m
		source.Transition = randomRows(r, 25+i, 25+i, 0)
		_, data, _ := source.Simulate(1, slices.Repeat([]int{12}, 6))
		data.Values[i%3*data.Dim] = nan
		e := must(New(device, m))
		results := func(data datasets.Series) []float64 {
			smoothed, path := must(e.Smooth(ctx, data)), must(e.Decode(ctx, data))
			return slices.Concat(smoothed.LogLikelihoods[:1], smoothed.Probabilities.At(0), path.LogLikelihoods[:1], path.States.At(0),
				must(e.Filter(ctx, data)).Probabilities.At(0), must(e.DrawPaths(ctx, data, 1, 1)).States.At(0))
		}
		alone := datasets.NewSeries(data.Dim, data.At(0))
		near(t, kinds[i/2], results(alone), results(data), 1e-11)
		if i%2 == 0 {
			fit := func(starts ...Model) []float64 {
				return must(Fit(ctx, device, alone, starts, FitOptions{ssm.Limits{Iterations: 2}})).Trace
			}
			near(t, "fit", fit(m), fit(m, m, m, m, m), 1e-7)
		}
	}
}

func TestAThousandStates(t *testing.T) {
	m := randomModel(rand.New(rand.NewPCG(1, 1)), "categorical", 1000, 1, 0, 1)
	table := logDensities(m, []float64{1, 3})
	l, best, posterior := enumerate(m, table)
	e := must(New(device, m))
	p := must(e.Smooth(t.Context(), one(1, 3)))
	near(t, "results", append(p.Probabilities.Values, p.Total(), must(e.Decode(t.Context(), one(1, 3))).Total()), append(posterior, l, best), 1e-10)
}

func TestDrawnPathsFollowThePosterior(t *testing.T) {
	const draws = 40_000
	m, y := randomModel(rand.New(rand.NewPCG(3, 1)), "diagonal", 3, 1, 0.3, 0.3), []float64{0.2, nan, -0.4}
	paths, counts := must(must(New(device, m)).DrawPaths(t.Context(), one(y...), 1, draws)), map[[3]float64]float64{}
	for i := range draws {
		counts[[3]float64(paths.States.At(i))]++
	}
	for number := range 27 {
		path := [3]float64{float64(number % 3), float64(number / 3 % 3), float64(number / 9)}
		want := draws * math.Exp(logJoint(m, logDensities(m, y), path[:])-paths.LogLikelihoods[0])
		if !(math.Abs(counts[path]-want) <= 4*math.Sqrt(want)) {
			t.Errorf("%v was drawn %v times, want about %.1f", path, counts[path], want)
		}
	}
}

func TestBadModels(t *testing.T) {
	for emission, want := range map[string]string{
		`{"kind": "categorical", "probabilities": [[0.5, 0.4], [1, 0]]}`:                        "probabilities[0]",
		`{"kind": "categorical", "probabilities": [[1]]}`:                                       "must be 2×1",
		`{"kind": "categorical", "symbols": ["a", "a"], "probabilities": [[1, 0], [0, 1]]}`:     "different names",
		`{"kind": "poisson", "rate": [1, 2]}`:                                                   `"rate"`,
		`{"kind": "poisson", "rates": [1, -2]}`:                                                 "at least 0",
		`{"kind": "normal"}`:                                                                    `"normal"`,
		`{"kind": "gaussian", "means": [[0], [1, 2]], "variances": [[1], [1]]}`:                 "means[1]",
		`{"kind": "gaussian", "means": [[0], [1]], "variances": [[1], [0]]}`:                    "positive",
		`{"kind": "gaussian", "means": [[0], [1]]}`:                                             "either variances or",
		`{"kind": "gaussian", "means": [[0,0],[1,1]], "covariances": [[[1,2],[2,1]], [[1]]]}`:   "not a covariance",
		`{"kind": "gaussian", "means": [[0,0],[1,1]], "covariances": [[[1,1],[1,1]], [[1]]]}`:   "singular",
		`{"kind": "gaussian", "means": [[0,0],[1,1]], "covariances": [[[1,0],[0.1,1]], [[1]]]}`: "not symmetric",
		`{"kind": "mixture", "means": [[[0]], [[1]]], "variances": [[[1]], [[1]]]}`:             "needs weights",
	} {
		if _, err := Parse([]byte(`{"transition": [[1, 0], [0, 1]], "emission": ` + emission + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", emission, err, want)
		}
	}
}
