package structured

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// A dynamic factor model (Geweke 1977; Stock and Watson 2016) has k factors that follow a stationary autoregression of order p:
//
//	y[t] = μ + Λ·f[t] + N(0, diag(σ²)),    f[t] = A₁·f[t-1] + … + Aₚ·f[t-p] + N(0, I)
//
// Turning the factors changes no likelihood, so Λ is lower triangular. The search starts from principal components.

// IsFactor reports whether the name of a preset is meant for [Factor].
func IsFactor(preset string) bool { return strings.HasPrefix(preset, "factor") }

// ParseFactor reads a preset such as "factor(2,1)".
func ParseFactor(preset string) (factors, order int, err error) {
	tight := strings.ReplaceAll(preset, " ", "")
	_, err = fmt.Sscanf(tight, "factor(%d,%d)", &factors, &order)
	if err != nil || tight != fmt.Sprintf("factor(%d,%d)", factors, order) || factors < 1 || order < 0 {
		return 0, 0, advice.Usagef("write %v, for k factors that follow an autoregression of order p, and not %.40q",
			advice.Option("Preset").To("factor(k,p)"), preset)
	}
	return factors, order, nil
}

// Factor returns the start of a fit of a dynamic factor model for each series, or with pool one for them all.
// The parameters are named for the columns, if those are given.
func Factor(factors, order int, data datasets.Series, columns []string, pool bool) ([]Model, error) {
	if err := data.Check(); err != nil {
		return nil, err
	}
	switch {
	case factors < 1 || factors >= data.Dim:
		return nil, fmt.Errorf("a factor model needs more columns than factors, and here they are %d and %d", data.Dim, factors)
	case order < 0 || order > kalman.MaxSize || factors*order > kalman.MaxSize || data.Dim > kalman.MaxSize:
		return nil, fmt.Errorf("a model has at most %d columns, and as many factors times lags", kalman.MaxSize)
	case data.Dim*(factors+2)+factors*factors*order > MaxParameters:
		return nil, fmt.Errorf("a model has at most %d parameters: use fewer columns, factors or lags", MaxParameters)
	case data.Count() == 0:
		return nil, errors.New("there is no series")
	}
	models, known := make([]Model, data.Count()), new(sync.Map)
	if pool {
		models = models[:1]
	}
	for i := range models {
		rows := data.At(i)
		if pool {
			rows = data.Values
		}
		var err error
		guess, labels := guessFactors(factors, order, data.Dim, rows), labelsOf(columns, data.Dim)
		if models[i], err = guess.file(labels).model(known); err != nil {
			return nil, err
		}
		if guess.flat != nil {
			models[i].hopeless = fmt.Sprintf("the column %s is constant, empty or too large for a factor model: leave it out", labels[guess.flat[0]])
		}
	}
	return models, nil
}

// labelsOf returns the columns' names if they can end the names of parameters, and otherwise their numbers.
func labelsOf(columns []string, n int) []string {
	const letters, longest = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", 40
	odd := func(name string) bool { return name == "" || len(name) > longest || strings.Trim(name, letters) != "" }
	if len(slices.Compact(slices.Sorted(slices.Values(columns)))) == n && !slices.ContainsFunc(columns, odd) {
		return columns
	}
	labels := make([]string, n)
	for i := range labels {
		labels[i] = fmt.Sprint(i + 1)
	}
	return labels
}

// factorGuess is a start for the search.
type factorGuess struct {
	means, variances []float64
	loadings         *mat.Dense
	lags             []*mat.Dense
	flat             []int // the columns that have no usable variance
}

func guessFactors(k, order, n int, rows []float64) (g factorGuess) {
	// Rows of zeros at the end give even the shortest series enough to decompose.
	steps := max(len(rows)/n, (k+1)*(order+1)+n)
	z, sds := mat.NewDense(steps, n, nil), make([]float64, n)
	for j := range n {
		var seen []float64
		for at := j; at < len(rows); at += n {
			if numeric.Finite(rows[at]) {
				seen = append(seen, rows[at])
			}
		}
		mean, sd := stat.PopMeanStdDev(seen, nil)
		if !(sd > 1e-14*math.Abs(mean) && sd < 1e24) {
			mean, sd, g.flat = cmp.Or(seen...), 1, append(g.flat, j)
		}
		g.means, sds[j] = append(g.means, mean), sd
		for at := j; at < len(rows); at += n {
			if numeric.Finite(rows[at]) {
				z.Set(at/n, j, (rows[at]-mean)/sd)
			}
		}
	}
	var svd mat.SVD
	var u, v, scores mat.Dense
	svd.Factorize(z, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	scores.Scale(math.Sqrt(float64(steps)), u.Slice(0, steps, 0, k))
	sizes := svd.Values(nil)
	g.loadings = mat.NewDense(n, k, nil)
	for i := range n {
		rest := 1.0
		for j := range k {
			loading := v.At(i, j) * sizes[j] / math.Sqrt(float64(steps))
			g.loadings.Set(i, j, loading*sds[i])
			rest -= loading * loading
		}
		g.variances = append(g.variances, max(rest, 0.1)*sds[i]*sds[i])
	}
	g.identify(g.autoregress(&scores, order))
	return g
}

// autoregress sets the lags by the Yule-Walker equations, whose solution is stationary, and returns the noise's covariance.
func (g *factorGuess) autoregress(scores *mat.Dense, order int) *mat.Dense {
	const ridge = 1e-3
	steps, k := scores.Dims()
	lagged := mat.NewDense(steps+order, k*(order+1), nil)
	for lag := range order + 1 {
		lagged.Slice(lag, lag+steps, lag*k, (lag+1)*k).(*mat.Dense).Copy(scores)
	}
	var moments, weights, explained mat.Dense
	moments.Mul(lagged.T(), lagged)
	moments.Scale(1/float64(steps), &moments)
	end := k * (order + 1)
	for i := range end {
		moments.Set(i, i, moments.At(i, i)+ridge)
	}
	noise := mat.DenseCopyOf(moments.Slice(0, k, 0, k))
	if order == 0 {
		return noise
	}
	weights.Mul(moments.Slice(0, k, k, end), recur.Inverse(moments.Slice(k, end, k, end)))
	for lag := range order {
		g.lags = append(g.lags, mat.DenseCopyOf(weights.Slice(0, k, lag*k, (lag+1)*k)))
	}
	explained.Mul(&weights, moments.Slice(k, end, 0, k))
	noise.Sub(noise, &explained)
	recur.Symmetrise(noise)
	return noise
}

// identify changes the factors to those whose noise is I, and whose loadings are lower triangular with a positive diagonal.
func (g *factorGuess) identify(noise *mat.Dense) {
	k, _ := noise.Dims()
	var top, turn, triangle, basis, inverse mat.Dense
	var lq mat.LQ
	root := recur.Root(noise)
	top.Mul(g.loadings.Slice(0, k, 0, k), root)
	lq.Factorize(&top)
	lq.QTo(&turn)
	lq.LTo(&triangle)
	turn.Apply(func(i, _ int, v float64) float64 { return v * math.Copysign(1, triangle.At(i, i)) }, &turn)
	basis.Mul(root, turn.T())
	_ = inverse.Inverse(&basis) // The ridge keeps the noise positive definite.
	g.loadings.Mul(mat.DenseCopyOf(g.loadings), &basis)
	for _, a := range g.lags {
		a.Product(&inverse, mat.DenseCopyOf(a), &basis)
	}
}

func (g factorGuess) file(labels []string) file {
	n, k := g.loadings.Dims()
	states := k * max(len(g.lags), 1)
	f := file{Stationary: true, Transition: zeros(states, states), ProcessNoise: zeros(states, states),
		Observation: zeros(n, states), ObservationNoise: zeros(n, n)}
	free := func(value float64, format string, args ...any) string {
		f.Parameters = append(f.Parameters, Parameter{Name: fmt.Sprintf(format, args...), Value: value})
		return f.Parameters[len(f.Parameters)-1].Name
	}
	for i, label := range labels {
		for j := range min(i+1, k) {
			f.Observation[i][j] = free(g.loadings.At(i, j), "loading%d_%s", j+1, label)
		}
	}
	for i, label := range labels {
		f.ObservationNoise[i][i] = f.variance(label, g.variances[i])
	}
	for i := range states {
		f.States = append(f.States, fmt.Sprint("factor_", i%k+1))
		if i >= k {
			f.States[i] += fmt.Sprint("_lag_", i/k)
			f.Transition[i][i-k] = 1.0
			continue
		}
		f.ProcessNoise[i][i] = 1.0
		for at := range k * len(g.lags) {
			f.Transition[i][at] = free(g.lags[at/k].At(i, at%k), "ar%d_%d_%d", at/k+1, i+1, at%k+1)
		}
	}
	for i, label := range labels {
		f.ObservationOffset = append(f.ObservationOffset, free(g.means[i], "mean_%s", label))
	}
	return f
}
