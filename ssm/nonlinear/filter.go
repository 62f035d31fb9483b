package nonlinear

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/special"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// This is the array form of the square-root filter (Kailath, Sayed and Hassibi 2000, chapter 12), on the linear functions of
// linearise.go. The filtered state is m + S·z, and the predicted one is μ + R·u, with z and u standard normal.
// Each half of a step makes one matrix lower triangular, by an orthogonal change of its columns:
//
//	the move:         [G N]  →  [R 0]    so that the last z = C·u + D·w
//	                  [I 0]     [C D]
//
//	the observation:  [G N]  →  [Y 0]    so that with e = Y⁻¹·(y - its mean) and a = K·e,
//	                  [I 0]     [K U]    u = a + U·z,  m = μ + R·a  and  S = R·U
//
// The RTS smoother follows z back through those two equations. It inverts nothing, so any covariance may be singular,
// and it never subtracts one state from another, so angles need no care.

type task int

const (
	scoring task = iota
	filtering
	smoothing
)

// variant is what a program is for.
type variant struct {
	task   task
	spread kalman.Spread
}

func (v variant) spreadWords(n int) int {
	if v.spread == kalman.Covariances {
		return n * n
	}
	return n
}

const (
	observedSlot = iota
	inputSlot
	meanSlot
	spreadSlot
	backSlot // takes m, S, C·a, C·U and D to the smoother
	slots
)

// A lane's state is its tally, the number of steps, the parameters, m, and the lower triangle of S by columns.
const (
	timeAt       = recur.TallyWords
	parametersAt = timeAt + 1
)

// matrix is a list of columns.
type matrix = [][]lanes.Value

// program is a step under construction.
type program struct {
	*lanes.Builder
	*Engine
	variant
	n    int
	step dynamics.Step
}

func (e *Engine) newProgram(b *lanes.Builder, v variant) *program {
	return &program{Builder: b, Engine: e, variant: v, n: len(e.model.States)}
}

func (p *program) state(words int) lanes.Array { return p.State(1, words, lanes.Filled(words, 0)) }

func (p *program) beliefWords() int { return p.n + p.n*(p.n+1)/2 }

func (p *program) forward() {
	tally, counters, belief := recur.NewTally(p.Builder), p.state(1+len(p.model.Parameters)), p.state(p.beliefWords())
	p.step = dynamics.Step{Builder: p.Builder, Time: p.Add(counters.Get(lanes.I(0)), p.Const(1)), Parameters: counters.Values()[1:]}
	counters.Put(lanes.I(0), p.step.Time)
	p.step.Observed = p.Read(observedSlot, 1, len(p.model.Observed)).Values()
	if len(p.model.Inputs) > 0 {
		p.step.Inputs = p.Read(inputSlot, 1, len(p.model.Inputs)).Values()
	}

	mean, root := p.unpack(belief.Values())
	moved := p.linearise(p.gaussian.Move, mean, root)
	r, c, d := p.condition(moved, p.task == smoothing)
	predicted := p.List(p.pack(moved.mean, r)...)
	p.When(p.Equals(p.step.Time, 1), func() {
		start := p.linearise(p.gaussian.Start, nil, nil)
		predicted.PutAll(p.pack(start.mean, p.triangularise(start.noises, p.n)))
	})

	mean, r = p.unpack(predicted.Values())
	a, u := p.observe(tally, mean, r)
	mean, root = p.wrapped(p.combine(mean, r, a)), p.product(r, u)
	belief.PutAll(p.pack(mean, root))
	check := p.Const(0)
	for _, v := range p.pack(mean, root) {
		check = p.Add(check, v)
	}
	tally.FailIf(p.NotFinite(check))
	tally.Close()

	switch p.task {
	case scoring:
	case filtering:
		p.write(mean, root)
	case smoothing:
		back := slices.Concat(p.pack(mean, root), p.pack(p.combine(p.zeros(p.n), c, a), d), slices.Concat(p.product(c, u)...))
		p.Write(backSlot, p.List(back...))
	}
}

// observe adds the observations to the tally, and returns a and U. One that is missing has a row of zeros.
func (p *program) observe(tally *recur.Tally, mean []lanes.Value, r matrix) (a []lanes.Value, u matrix) {
	seen, zero := p.linearise(p.gaussian.Observe, mean, r), p.Const(0)
	for _, column := range slices.Concat(seen.slopes, seen.noises) {
		for i, y := range p.step.Observed {
			column[i] = p.Select(lanes.IsNaN(y), zero, column[i])
		}
	}
	y, k, u := p.condition(seen, true)
	var e []lanes.Value
	for i, observed := range p.step.Observed {
		innovation := special.Wrap(p.Builder, p.Sub(observed, seen.mean[i]), angleOf(p.gaussian.Observe, i).Period)
		for j := range i {
			innovation = p.MulSub(y[j][i], e[j], innovation)
		}
		missing := lanes.IsNaN(observed)
		precision := p.Select(missing, p.Const(1), p.Div(p.Const(1), y[i][i]))
		e = append(e, p.Select(missing, zero, p.Mul(innovation, precision)))
		tally.Add(p.Select(missing, zero, p.Mul(p.MulAdd(e[i], e[i], p.Const(math.Log(2*math.Pi))), p.Const(-0.5))))
		tally.Multiply(precision)
	}
	return p.combine(p.zeros(p.n), k, e), u
}

// backward keeps the mean and a root of the covariance of z, given all the data.
func (p *program) backward() {
	words := p.beliefWords()
	first := make([]float64, p.n, words)
	for j := range p.n {
		first = append(append(first, 1), make([]float64, p.n-j-1)...)
	}
	belief := p.State(1, words, func(int) []float64 { return first })
	back := p.Read(backSlot, 1, 2*words+p.n*p.n).Values()
	z, zRoot := p.unpack(belief.Values())
	mean, root := p.unpack(back)
	p.write(p.wrapped(p.combine(mean, root, z)), p.product(root, zRoot))

	offset, d := p.unpack(back[words:])
	gain := slices.Collect(slices.Chunk(back[2*words:], p.n))
	if p.spread != kalman.MeansOnly {
		zRoot = p.triangularise(append(p.product(gain, zRoot), d...), p.n)
	}
	belief.PutAll(p.pack(p.combine(offset, gain, z), zRoot))
}

// condition returns the blocks of the triangular form of [G N], with [I 0] below it if the whole is wanted.
func (p *program) condition(l linear, whole bool) (top, left, right matrix) {
	rows, columns := len(l.mean), slices.Concat(l.slopes, l.noises)
	if !whole {
		return p.triangularise(columns, rows), nil, nil
	}
	for j := range columns {
		columns[j] = slices.Concat(columns[j], p.zeros(p.n))
		if j < p.n {
			columns[j][rows+j] = p.Const(1)
		}
	}
	for j, column := range p.triangularise(columns, rows+p.n) {
		if j < rows {
			top, left = append(top, column[:rows]), append(left, column[rows:])
		} else {
			right = append(right, column[rows:])
		}
	}
	return top, left, right
}

// triangularise returns the lower triangular L with L·Lᵀ = A·Aᵀ, by modified Gram-Schmidt on the rows of A.
func (p *program) triangularise(a matrix, rows int) matrix {
	zero, l := p.Const(0), make(matrix, rows)
	a = slices.DeleteFunc(slices.Clone(a), func(column []lanes.Value) bool { return slices.Equal(column, p.zeros(rows)) })
	if len(a) == 0 {
		a = matrix{p.zeros(rows)}
	}
	rest, factor := p.NewArray(rows, len(a)), p.NewArray(rows, rows)
	for j, column := range a {
		rest.T().Row(lanes.I(j)).PutAll(column)
	}
	for j := range rows {
		at := lanes.I(j)
		pivot := rest.Row(at)
		length := p.Sqrt(p.Dot(pivot, pivot))
		inverse := p.Select(p.Equals(length, 0), zero, p.Div(p.Const(1), length))
		pivot.Fill(func(_, k lanes.Index) lanes.Value { return p.Mul(pivot.Get(k), inverse) })
		p.For(rows-j-1, func(below lanes.Index) {
			i := below.Plus(lanes.I(j + 1))
			row := rest.Row(i)
			share := p.Dot(row, pivot)
			factor.Set(at, i, share)
			row.Fill(func(_, k lanes.Index) lanes.Value { return p.MulSub(share, pivot.Get(k), row.Get(k)) })
		})
		l[j] = slices.Concat(p.zeros(j), []lanes.Value{length}, factor.View(at, lanes.I(j+1), 1, rows-j-1).Values())
	}
	return l
}

func (p *program) product(a, b matrix) (c matrix) {
	for _, column := range b {
		c = append(c, p.combine(p.zeros(p.n), a, column))
	}
	return c
}

// wrapped brings each angle of a state within half a turn of 0.
func (p *program) wrapped(state []lanes.Value) []lanes.Value {
	for i, v := range state {
		state[i] = special.Wrap(p.Builder, v, angleOf(p.gaussian.Move, i).Period)
	}
	return state
}

// pack lists a vector, and the lower triangle of a matrix.
func (p *program) pack(vector []lanes.Value, lower matrix) []lanes.Value {
	words := slices.Clone(vector)
	for j, column := range lower {
		words = append(words, column[j:]...)
	}
	return words
}

func (p *program) unpack(words []lanes.Value) (vector []lanes.Value, lower matrix) {
	vector, words = words[:p.n], words[p.n:]
	for j := range p.n {
		lower, words = append(lower, append(p.zeros(j), words[:p.n-j]...)), words[p.n-j:]
	}
	return vector, lower
}

// write gives a step's results.
func (p *program) write(mean []lanes.Value, root matrix) {
	p.Write(meanSlot, p.List(mean...))
	if p.spread == kalman.MeansOnly {
		return
	}
	var spreads []lanes.Value
	for i := range p.n {
		for j := range p.n {
			if i != j && p.spread == kalman.Variances {
				continue
			}
			sum := p.Const(0)
			for _, column := range root {
				sum = p.MulAdd(column[min(i, j)], column[max(i, j)], sum)
			}
			spreads = append(spreads, sum)
		}
	}
	p.Write(spreadSlot, p.List(spreads...))
}
