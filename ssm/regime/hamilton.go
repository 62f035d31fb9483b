package regime

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Hamilton's filter carries α, the probability of each history of the regimes before a step. With j the step's own regime,
//
//	w[j, h] = α[h]·P[the newest of h, j]·density(y | j, h),    the likelihood gains the factor c = Σ w,
//
// and the next α is w/c summed over the oldest regime. A pass in reverse carries λ, the derivative of the later
// log-likelihood by that α. The gradient of log c + λ·α is then the step's share of the score, and the λ of the step before.

// Data is a batch of series of one column, and their regressors.
type Data struct {
	datasets.Series
	Regressors datasets.Series // of the same lengths, for a model that has any
}

// windows returns a row for each step: its value and regressors, and then those of each lag. A row that lacks any starts with NaN.
func (s sizes) windows(data Data) (datasets.Series, error) {
	if _, err := recur.Match(data.Series, 1, 1); err != nil {
		return datasets.Series{}, err
	}
	if x := data.Regressors; x.Dim != s.regressors || x.Dim > 0 && (x.Check() != nil || !slices.Equal(x.Offsets, data.Offsets)) {
		return datasets.Series{}, fmt.Errorf("the model needs %d regressors at every step of every series", s.regressors)
	}
	width := 1 + s.regressors
	rows, err := recur.NewSeries(recur.Lengths(data.Series), width*(s.order+1))
	for i := 0; i < data.Count() && err == nil; i++ {
		for t := range data.Len(i) {
			row := rows.At(i)[t*rows.Dim:][:rows.Dim]
			for lag := range min(t, s.order) + 1 {
				at := data.Offsets[i] + t - lag
				row[lag*width] = data.Values[at]
				copy(row[lag*width+1:], data.Regressors.Values[at*s.regressors:][:s.regressors])
			}
			if t < s.order || slices.ContainsFunc(row, math.IsNaN) {
				clear(row)
				row[0] = math.NaN()
			}
		}
	}
	return rows, err
}

// words returns what a lane holds of a model: the transitions, and for each regime μ, β, φ and log σ.
func (m Model) words() []float64 {
	words := recur.Flat(m.Transition)
	for j, mean := range m.Means {
		words = append(words, mean)
		if m.Weights != nil {
			words = append(words, m.Weights.RawRowView(j)...)
		}
		if m.AR != nil {
			words = append(words, m.AR.RawRowView(j)...)
		}
		words = append(words, math.Log(m.Variances[j])/2)
	}
	return words
}

func (s sizes) modelWords() int { return s.regimes * (s.regimes + s.regressors + s.order + 2) }

// logDensities returns that of a window under each history of p + 1 regimes. They are 0 if it lacks a number.
func (s sizes) logDensities(b *lanes.Builder, model, window []lanes.Value) []lanes.Value {
	missing, width := lanes.IsNaN(window[0]), 1+s.regressors
	regimes := slices.Collect(slices.Chunk(model[s.regimes*s.regimes:], width+s.order+1))
	errors, precisions := make([][]lanes.Value, s.order+1), make([]lanes.Value, s.regimes) // The errors are by lag and regime.
	for j, own := range regimes {
		precisions[j] = b.Exp(b.Neg(own[len(own)-1]))
		for lag := range errors {
			row := window[lag*width:]
			e := b.Sub(b.Select(missing, b.Const(0), row[0]), own[0])
			for k := 1; k < width; k++ {
				e = b.MulSub(own[k], row[k], e)
			}
			errors[lag] = append(errors[lag], e)
		}
	}
	logs, weight := make([]lanes.Value, s.histories(s.order+1)), b.Select(missing, b.Const(0), b.Const(-1))
	for h := range logs {
		j := h % s.regimes
		own, z := regimes[j], errors[0][j]
		for lag := 1; lag <= s.order; lag++ {
			z = b.MulSub(own[width+lag-1], errors[lag][h/s.histories(lag)%s.regimes], z)
		}
		z = b.Mul(z, precisions[j])
		logs[h] = b.Mul(weight, b.MulAdd(b.Mul(z, z), b.Const(0.5), b.Add(own[len(own)-1], b.Const(math.Log(2*math.Pi)/2))))
	}
	return logs
}

// carried returns the length of α.
func (s sizes) carried() int { return s.histories(max(s.order, 1)) }

// step returns log c and the next α.
func (s sizes) step(b *lanes.Builder, alpha, model, window []lanes.Value) (logFactor lanes.Value, next []lanes.Value) {
	logs := s.logDensities(b, model, window)
	largest := logs[0]
	for _, l := range logs[1:] {
		largest = b.Max(largest, l)
	}
	largest = b.Detach(largest)
	for h, l := range logs {
		logs[h] = b.Exp(b.Sub(l, largest))
	}
	next = slices.Repeat([]lanes.Value{b.Const(0)}, len(alpha))
	for h := range len(alpha) * s.regimes {
		j, before := h%s.regimes, h/s.regimes
		chance := b.Mul(alpha[before], model[before%s.regimes*s.regimes+j])
		next[h%len(next)] = b.MulAdd(chance, logs[h%len(logs)], next[h%len(next)])
	}
	total := b.Const(0)
	for _, w := range next {
		total = b.Add(total, w)
	}
	share := b.Div(b.Const(1), total)
	for h, w := range next {
		next[h] = b.Mul(w, share)
	}
	return b.Add(b.Log(total), largest), next
}

const windowSlot, alphaSlot = 0, 1

func zeroState(b *lanes.Builder, n int) lanes.Array { return b.State(1, n, lanes.Filled(n, 0)) }

func (s sizes) readWindow(b *lanes.Builder) []lanes.Value {
	return b.Read(windowSlot, 1, (s.order+1)*(1+s.regressors)).Values()
}

// forward has the model, α and the log-likelihood for its state.
func (s sizes) forward(b *lanes.Builder) {
	model, alpha, total := zeroState(b, s.modelWords()), zeroState(b, s.carried()), zeroState(b, 1)
	before := alpha.Values()
	b.Write(alphaSlot, b.List(before...))
	logFactor, next := s.step(b, before, model.Values(), s.readWindow(b))
	alpha.Fill(b.List(next...).At)
	total.Put(lanes.I(0), b.Add(total.Get(lanes.I(0)), logFactor))
}

// backward has the model, the score and λ for its state.
func (s sizes) backward(b *lanes.Builder) {
	n := s.modelWords()
	model, sums := zeroState(b, n), zeroState(b, n+s.carried())
	window, before := s.readWindow(b), sums.Values()
	x := b.List(slices.Concat(model.Values(), b.Read(alphaSlot, 1, s.carried()).Values())...)
	_, gradient := b.Gradient(x, func(t *lanes.Total) {
		at := x.Values()
		logFactor, next := s.step(b, at[n:], at[:n], window)
		for h, chance := range next {
			logFactor = b.MulAdd(before[n+h], chance, logFactor)
		}
		t.Term(logFactor)
	})
	for k, slope := range gradient.Values() {
		if k < n {
			slope = b.Add(slope, before[k])
		}
		sums.Put(lanes.I(k), slope)
	}
}

// scorer finds the likelihoods of many models on the same series.
type scorer struct {
	sizes
	device   lanes.Runner
	windows  datasets.Series
	programs []*lanes.Program
}

func (s sizes) newScorer(device lanes.Runner, windows datasets.Series) *scorer {
	steps := []lanes.Step{{Key: "forward", Record: s.forward}, {Key: "backward", Record: s.backward}}
	return &scorer{s, device, windows, new(lanes.Cache).CompileAll(lanes.Many, steps...)}
}

// score takes each model's words and then the distribution of the regime before its first step. It returns the
// log-likelihoods, and their gradients by those numbers.
func (s *scorer) score(ctx context.Context, models [][]float64) (logLikelihoods []float64, gradients [][]float64, err error) {
	count, n := s.windows.Count(), s.modelWords()
	job := lanes.Job{
		Lengths: slices.Repeat(recur.Lengths(s.windows), len(models)),
		Streams: []lanes.Stream{windowSlot: {Values: s.windows.Values, Starts: slices.Repeat(s.windows.Offsets[:count], len(models))}, alphaSlot: {}},
	}
	for i, p := range s.programs {
		pass := lanes.Pass{Program: p, Reverse: i == 1, Final: make([]float64, len(job.Lengths)*len(p.State))}
		for lane := range job.Lengths {
			copy(recur.StateOf(pass, pass.Final, lane), models[lane/count][:n+(1-i)*s.regimes])
		}
		pass.Initial = pass.Final
		job.Passes = append(job.Passes, pass)
	}
	if err := lanes.Run(ctx, s.device, job); err != nil {
		return nil, nil, err
	}
	logLikelihoods, gradients = make([]float64, len(models)), make([][]float64, len(models))
	for i := range models {
		gradients[i] = make([]float64, n+s.regimes)
		for lane := i * count; lane < (i+1)*count; lane++ {
			logLikelihoods[i] += recur.StateOf(job.Passes[0], job.Passes[0].Final, lane)[n+s.carried()]
			floats.Add(gradients[i], recur.StateOf(job.Passes[1], job.Passes[1].Final, lane)[n:][:n+s.regimes])
		}
	}
	return logLikelihoods, gradients, nil
}
