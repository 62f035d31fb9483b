package kalman

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// This is the Kalman filter of one column of a trend model, in covariance form (Durbin and Koopman 2012,
// sections 2.2 and 3.2.1). With the mean a and the covariance P of the level and the slope, a step is
//
//	a ← T·a + C·u,  P ← T·P·Tᵀ + Q,  T = [1 1; 0 1]
//	v = y - a₁,  F = P₁₁ + r,  a ← a + P₁·v/F,  P ← P - P₁·P₁ᵀ/F
//
// and adds log 2πF + v²/F to twice the cost. The parameters are part of a lane's state, so one program
// serves every series, start and probe, and a point costs no model.
//
// The diffuse start is exact, and in closed form. One value y gives the level y, with the variance r.
// With an earlier value y₀, k steps before, it gives the slope too:
//
//	k·slope = y - y₀ - Σ (push on the level - i·push on the slope),  over the steps i = 1 … k between them
//
// where a push is a step's noise and control. A lane begins after those values.

// The words of a lane's state, after its tally. The control of the level follows, and then that of the slope.
const (
	levelWord = iota
	slopeWord
	p11Word
	p12Word
	p22Word
	q11Word
	q12Word
	q22Word
	rWord
	controlWords
)

func buildTrend(order, inputs int) *lanes.Program {
	b := lanes.NewBuilder(1, true)
	tally, words := recur.NewTally(b), controlWords+2*inputs
	state, zero := b.State(1, words, lanes.Filled(words, 0)), b.Const(0)
	get := func(word int) lanes.Value { return state.Get(lanes.I(word)) }
	ofSlope := func(word int) lanes.Value { // folds away in a model that has no slope
		if order == 1 {
			return zero
		}
		return get(word)
	}

	// Predict.
	level, slope := b.Add(get(levelWord), ofSlope(slopeWord)), ofSlope(slopeWord)
	if inputs > 0 {
		u := b.Read(inputSlot, 1, inputs)
		for i := range inputs {
			level = b.MulAdd(get(controlWords+i), u.Get(lanes.I(i)), level)
			slope = b.MulAdd(ofSlope(controlWords+inputs+i), u.Get(lanes.I(i)), slope)
		}
	}
	moved := b.Add(ofSlope(p12Word), ofSlope(p22Word))
	p11 := b.Add(b.Add(get(p11Word), ofSlope(p12Word)), b.Add(moved, get(q11Word)))
	p12, p22 := b.Add(moved, ofSlope(q12Word)), b.Add(ofSlope(p22Word), ofSlope(q22Word))

	// Update, unless the value is missing.
	y := b.Read(dataSlot, 1, 1).Get(first)
	missing, f := lanes.Missing(y), b.Add(p11, get(rWord))
	v, inverse := b.Select(missing, zero, b.Sub(y, level)), b.Select(missing, zero, b.Div(b.Const(1), f))
	weighted, kept := b.Mul(v, inverse), b.Select(missing, b.Const(1), b.Mul(get(rWord), inverse))
	state.Put(lanes.I(levelWord), b.MulAdd(p11, weighted, level))
	state.Put(lanes.I(p11Word), b.Mul(p11, kept))
	if order == 2 {
		state.Put(lanes.I(slopeWord), b.MulAdd(p12, weighted, slope))
		state.Put(lanes.I(p12Word), b.Mul(p12, kept))
		state.Put(lanes.I(p22Word), b.MulSub(b.Mul(p12, inverse), p12, p22))
	}
	tally.Add(b.Mul(v, weighted))
	tally.Multiply(b.Select(missing, b.Const(1), b.Mul(f, b.Const(2*math.Pi))))
	tally.Close()
	return b.Finish()
}

// opening is what the first values of a column of a series say of its states.
type opening struct {
	row, inputRow, steps int // where the lane begins in its streams, and its length
	level, change        float64
	gap                  float64   // k
	pushes               []float64 // the sums of each input, and then of i times each
	cost                 float64   // of those values, by the diffuse likelihood
}

// open reads one column, whose first row in each stream is given.
func open(values, inputs []float64, order, row, inputRow int) opening {
	begin := nextObserved(values, 1, 0)
	end := begin
	if order == 2 {
		end = nextObserved(values, 1, begin+1)
	}
	dim := len(inputs) / max(len(values), 1)
	if end >= len(values) { // the lane has no steps
		return opening{cost: indicator(begin < len(values)) * math.Log(math.Hypot(1, float64(begin)))}
	}
	o := opening{row: row + end + 1, inputRow: inputRow + end, steps: len(values) - end - 1, level: values[end], change: values[end] - values[begin], gap: float64(max(end-begin, 1))}
	o.cost, o.pushes = math.Log(o.gap), make([]float64, 2*dim)
	for at, u := range inputs[begin*dim : end*dim] {
		o.pushes[at%dim] += u
		o.pushes[dim+at%dim] += float64(at/dim+1) * u
	}
	return o
}

// fill writes a lane's first state, given the values of the coordinates.
func (c *trendColumn) fill(state []float64, o *opening, values []float64) {
	scale, noise := c.scale.at(values), c.noise.at(values)
	l11, l21, l22 := scale*c.root[0].at(values), scale*c.root[1].at(values), scale*c.root[2].at(values)
	r, q11, q12, q22 := noise*noise, l11*l11, l11*l21, l21*l21+l22*l22
	k, change, inputs := o.gap, o.change, len(o.pushes)/2
	for of, sign := range [2]float64{-1, 1} {
		for i := 0; i < len(c.control[of]) && inputs > 0; i++ {
			weight := c.control[of][i].at(values)
			state[controlWords+of*inputs+i] = weight
			change += sign * weight * o.pushes[of*inputs+i]
		}
	}
	state[levelWord], state[slopeWord] = o.level, change/k
	state[p11Word], state[p12Word] = r, r/k
	state[p22Word] = (2*r/k + q11 - (k+1)*q12 + (k+1)*(2*k+1)/6*q22) / k
	state[q11Word], state[q12Word], state[q22Word], state[rWord] = q11, q12, q22, r
}

// trendLikelihoods gives each column of each series a lane at each point.
type trendLikelihoods struct {
	device   lanes.Runner
	program  *lanes.Program
	problems []*problem
	values   []float64 // column after column
	inputs   []float64
	openings []opening // [series][column]

	lengths, rows, inputRows []int
	states                   []float64
}

func (l *trendLikelihoods) load(problems []*problem, data Data) {
	order := problems[0].trend.order
	if l.program == nil {
		l.program = buildTrend(order, data.Inputs.Dim)
	}
	l.problems, l.inputs, l.values, l.openings = problems, data.Inputs.Values, resized(l.values, len(data.Values)), resized(l.openings, data.Count()*data.Dim)
	parallel.Spans(data.Count(), 2*len(data.Values)/data.Count(), func(from, to int) {
		for i := from; i < to; i++ {
			var inputs []float64
			if data.Inputs.Dim > 0 {
				inputs = data.Inputs.At(i)
			}
			for column := range data.Dim {
				row, series := column*data.Steps()+data.Offsets[i], data.At(i)
				values := l.values[row:][:data.Len(i)]
				for t := range values {
					values[t] = series[t*data.Dim+column]
				}
				l.openings[i*data.Dim+column] = open(values, inputs, order, row, data.Offsets[i])
			}
		}
	})
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (l *trendLikelihoods) costs(ctx context.Context, problems []int, points, costs []float64) error {
	const mostLanes = 1 << 14 // whose states stay in the cache
	p := l.problems[0]
	dim, atOnce := len(p.coordinates), max(mostLanes/(len(p.series)*len(p.columns)), 1)
	for from := 0; from < len(problems); from += atOnce {
		to := min(from+atOnce, len(problems))
		if err := l.score(ctx, problems[from:to], points[from*dim:to*dim], costs[from:to]); err != nil {
			return err
		}
	}
	return nil
}

func (l *trendLikelihoods) score(ctx context.Context, problems []int, points, costs []float64) error {
	dim, columns := len(points)/len(problems), len(l.problems[0].columns)
	each, words := len(l.problems[0].series)*columns, len(l.program.State)
	n := len(problems) * each
	l.lengths, l.rows, l.inputRows, l.states = resized(l.lengths, n), resized(l.rows, n), resized(l.inputRows, n), resized(l.states, n*words)
	parallel.Spans(len(problems), 20*(dim+each), func(from, to int) {
		values := make([]float64, dim)
		for i := from; i < to; i++ {
			p := l.problems[problems[i]]
			for j, x := range points[i*dim:][:dim] {
				if i == from || problems[i] != problems[i-1] || x != points[(i-1)*dim+j] { // probes differ in few coordinates
					values[j] = p.value(j, x)
				}
			}
			for k := range each {
				lane, o := i*each+k, &l.openings[p.first*columns+k]
				l.lengths[lane], l.rows[lane], l.inputRows[lane] = o.steps, o.row, o.inputRow
				state := l.states[lane*words:][:words]
				copy(state, l.program.Initial[0])
				p.trend.columns[k%columns].fill(state[recur.TallyWords:], o, values)
			}
		}
	})
	job := lanes.Job{Lengths: l.lengths, Passes: []lanes.Pass{{Program: l.program, Initial: l.states, Final: l.states}}}
	job.Streams = []lanes.Stream{dataSlot: {Values: l.values, Starts: l.rows}, inputSlot: {Values: l.inputs, Starts: l.inputRows}}
	if err := lanes.Run(ctx, l.device, job); err != nil {
		return err
	}
	parallel.Spans(len(problems), 20*each, func(from, to int) {
		for i := from; i < to; i++ {
			costs[i] = 0
			for k, o := range l.openings[l.problems[problems[i]].first*columns:][:each] {
				twice, failed := recur.ReadTally(l.states[(i*each+k)*words:][:words])
				if costs[i] += o.cost + twice/2; failed >= 0 {
					costs[i] = math.Inf(1)
					break
				}
			}
		}
	})
	return nil
}
