package formula

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/internal/graph"
)

func bindDynamics(text string, data datasets.Variables) (*dynamics.Model, error) {
	f, err := Parse("m.mote", text)
	if err != nil {
		return nil, err
	}
	return f.BindDynamics(data)
}

func example(name string) *dynamics.Model {
	return must(must(Load("../../examples/" + name + ".mote")).BindDynamics(nil))
}

// moment is what a model's function is called with, at the time 7.
type moment struct{ previous, state, observed, inputs, parameters []float64 }

type call func(s dynamics.Step, previous, state []value) []value

// record calls a function in a loop over n particles, which all have the moment's states.
func (at moment) record(n int, f call) *lanes.Program {
	b := lanes.NewBuilder(1, false)
	each := func(values []float64) lanes.Array {
		return b.State(n, len(values), func(int) []float64 { return slices.Repeat(values, n) })
	}
	row := func(a lanes.Array, i lanes.Index) (row []value) {
		for j := range a.Cols {
			row = append(row, a.At(i, lanes.I(j)))
		}
		return row
	}
	first, previous, state := lanes.I(0), each(at.previous), each(at.state)
	s := dynamics.Step{
		Builder: b, Random: b.NewRandom(1, 0, b.Const(0), b.Const(0)), Time: row(each([]float64{7}), first)[0],
		Observed: row(each(at.observed), first), Inputs: row(each(at.inputs), first), Parameters: row(each(at.parameters), first),
	}
	out := b.NewArray(len(f(s, row(previous, first), row(state, first))), n)
	b.For(n, func(i lanes.Index) {
		for j, v := range f(s, row(previous, i), row(state, i)) {
			out.View(lanes.I(j), first, 1, n).Put(i, v)
		}
	})
	b.Write(0, out)
	return b.Finish()
}

// run returns each result's value for n particles.
func (at moment) run(n int, f call) [][]float64 {
	s := cpu.NewStepper(at.record(n, f))
	s.Step()
	return slices.Collect(slices.Chunk(s.Rows[0], n))
}

func moves(m *dynamics.Model) call {
	return func(s dynamics.Step, previous, _ []value) []value { return m.Move(s, previous) }
}

func guides(m *dynamics.Model) call {
	return func(s dynamics.Step, previous, _ []value) []value {
		state, ratio := m.Guide(s, previous)
		return append(state, ratio)
	}
}

func emits(m *dynamics.Model) call {
	return func(s dynamics.Step, _, state []value) []value { return m.Emit(s, state) }
}

func weighs(m *dynamics.Model) call {
	return func(s dynamics.Step, _, state []value) []value { return []value{m.Weigh(s, state)} }
}

func transits(m *dynamics.Model) call {
	return func(s dynamics.Step, previous, state []value) []value {
		return []value{m.Transition(s, previous, state)}
	}
}

func (at moment) check(t *testing.T, f call, want ...float64) {
	t.Helper()
	for i, got := range at.run(2, f) {
		if !near(got[1], want[i], 1e-12) {
			t.Errorf("%+v: got result %d as %v, want %v", at, i, got[1], want[i])
		}
	}
}

const particles = 20_000

// checkMoments allows five standard errors, for a kurtosis of up to 5.
func checkMoments(t *testing.T, draws []float64, mean, sd float64) {
	t.Helper()
	limit := 5 * sd / math.Sqrt(particles)
	if m, s := stat.MeanStdDev(draws, nil); !(math.Abs(m-mean) < limit && math.Abs(s-sd) < limit) {
		t.Errorf("got the mean %v and sd %v, want %v and %v", m, s, mean, sd)
	}
}

func of(x ...float64) []float64 { return x }

var nan = math.NaN()

func TestVolatility(t *testing.T) {
	const mu, rho, s = -1.02, 0.9702, 0.178
	for name, parameters := range map[string][]float64{"volatility": nil, "volatility_fit": {mu, rho, s}} {
		m, at := example(name), moment{previous: of(0.4), state: of(0.3), observed: of(-1.5), parameters: parameters}
		at.check(t, weighs(m), logNormal(-1.5, 0, math.Exp(0.15)))
		at.check(t, transits(m), logNormal(0.3, mu+rho*(0.4-mu), s))
		checkMoments(t, at.run(particles, moves(m))[0], mu+rho*(0.4-mu), s)
		checkMoments(t, moment{parameters: parameters}.run(particles, moves(m))[0], mu, s/math.Sqrt(1-rho*rho))
		checkMoments(t, at.run(particles, emits(m))[0], 0, math.Exp(0.15))

		got := inLoop(at.record(100, func(s dynamics.Step, previous, _ []value) []value { return []value{m.Weigh(s, m.Move(s, previous))} }))
		least := inLoop(at.record(100, func(s dynamics.Step, previous, _ []value) []value {
			return []value{s.Exp(s.Add(previous[0], s.Random.Normal()))}
		}))
		if got[ir.OpDiv] != least[ir.OpDiv] || got[ir.OpSelect] != least[ir.OpSelect] || got[anyOp] > least[anyOp]+6 {
			t.Errorf("%s: a particle takes %v, and a draw and an exp take %v", name, got, least)
		}
	}
}

const anyOp = ir.OpEnd

// inLoop counts the instructions of a program's first loop.
func inLoop(p *lanes.Program) map[ir.Op]int {
	counts := map[ir.Op]int{}
	for _, in := range ir.Code(p)[slices.IndexFunc(ir.Code(p), func(in ir.Instruction) bool { return in.Op.Opens() }):] {
		if in.Op == ir.OpEnd {
			break
		}
		counts[in.Op]++
		counts[anyOp]++
	}
	return counts
}

func TestPrior(t *testing.T) {
	m := example("volatility_fit")
	if !slices.Equal(m.Parameters, []string{"mu", "rho", "s"}) || !slices.Equal(m.Prior.Names(), []string{"mu", "rho", "s", "spread"}) {
		t.Errorf("got the parameters %q and the report %q", m.Parameters, m.Prior.Names())
	}
	checkDensity(t, m.Prior.(*Model), func(u []float64) float64 {
		p := invLogit(u[1])
		return logNormal(u[0], 0, 2) + distuv.Beta{Alpha: 20, Beta: 1.5}.LogProb(p) + math.Log(2*p*(1-p)) + logNormal(math.Exp(u[2]), 0, 0.5) + u[2]
	})
	if m := example("nile"); m.Prior != nil || m.Guide != nil || m.Parameters != nil {
		t.Errorf("got %+v for a model with no parameter or proposal", m)
	}
}

func TestObservationDensities(t *testing.T) {
	const x, a = 0.3, 1.7
	for text, want := range map[string]float64{
		"y[t] ~ normal(x[t], a * exp(x[t] / 3))":                            logNormal(2, x, a*math.Exp(x/3)),
		"y[t] ~ normal(t, sqrt(4 * exp(x[t])))":                             logNormal(2, 7, 2*math.Exp(x/2)),
		"y[t] ~ normal(b[2], -b[1] * exp(x[t]))":                            math.Inf(-1),
		"m[t] = x[t] > 0 ? a * b[1] : log(-1 * a); y[t] ~ cauchy(m[t], 2)":  logCauchy(2-a*0.5, 2),
		"m = [x[t], a]; y[t] ~ normal(dot(m, b) + m[t, 2], m[2])":           logNormal(2, x*0.5+a*3+a, a),
		"week = seq(11, 17); y[t] ~ normal(week[t] + week[t-1], 9)":         logNormal(2, 33, 9),
		"y[t] ~ poisson(a * x[t])":                                          distuv.Poisson{Lambda: a * x}.LogProb(2),
		"y[t] ~ poisson_log(x[t])":                                          distuv.Poisson{Lambda: math.Exp(x)}.LogProb(2),
		"y[t] ~ binomial(t, x[t])":                                          distuv.Binomial{N: 7, P: x}.LogProb(2),
		"y[t] ~ binomial(round(20 * x[t]), 0.4)":                            distuv.Binomial{N: 6, P: 0.4}.LogProb(2),
		"y[t] ~ binomial(1, x[t])":                                          math.Inf(-1),
		"y[t] ~ neg_binomial(3, x[t])":                                      math.Log(6) + 3*math.Log(x) - 5*math.Log(1+x),
		"y[t] ~ categorical([x[t], 1 - x[t]])":                              math.Log(1 - x),
		"y[t] ~ categorical_logit([0, x[t]])":                               math.Log(invLogit(x)),
		"y[t] ~ categorical([1])":                                           math.Inf(-1),
		"target += -abs(y[t] - x[t] * b); target += poisson_lpmf(y[t] | a)": -(4 - 3.5*x) + distuv.Poisson{Lambda: a}.LogProb(2),
	} {
		t.Run(text, func(t *testing.T) {
			m := must(bindDynamics("param a > 0; a ~ exponential(1); param 0 < b[2] < 9\n"+walk+text, nil))
			moment{state: of(x), observed: of(2), parameters: of(a, 0.5, 3)}.check(t, weighs(m), want)
		})
	}
}

const walk = "state x; x[1] ~ normal(0, 1); x[t] ~ normal(x[t-1], 1)\n"

func TestEveryFamilyMoves(t *testing.T) {
	for _, name := range dist.Names() {
		f, _ := dist.Named(name)
		if len(f.Parameters) == 0 {
			continue
		}
		text, p := "x[t-1]", of(0.4)
		if graph.IsCount(f, 1) {
			p[0] = 6
		}
		for k := 2; k <= len(f.Parameters); k++ {
			if graph.IsCount(f, k) {
				text, p = text+", 9", append(p, 9)
			} else {
				text, p = text+", 0.7", append(p, 0.7)
			}
		}
		m := must(bindDynamics("state x; x[1] = 0; y[t] ~ normal(x[t], 1); x[t] ~ "+name+"("+text+")", nil))
		d, at := must(dist.New(name, p...)), moment{previous: p[:1]}
		draws := at.run(2000, moves(m))[0]
		slices.Sort(draws)
		limits := must(d.Quantiles(t.Context(), must(cpu.New(cpu.Options{})), of(0.15, 0.25, 0.75, 0.85)))
		if low, high := draws[400], draws[1600]; !(limits[0] <= low && low <= limits[1] && limits[2] <= high && high <= limits[3]) {
			t.Errorf("%s: got the quintiles %v and %v, want them within %v", name, low, high, limits)
		}
		at.state = draws[1600:1601]
		at.check(t, transits(m), must(d.LogDensities(t.Context(), must(cpu.New(cpu.Options{})), at.state))...)
	}
}

func TestHiddenMarkovModel(t *testing.T) {
	f := must(Parse("m.mote", `state z
		z[1] ~ categorical_logit([0, log(3)])
		z[t] ~ categorical(P[z[t-1]])
		y[t] ~ normal(means[z[t]], P[z[t], z[t]])
		c[t] ~ categorical(P[z[t], :])`))
	m := must(f.BindDynamics(datasets.Variables{"P": matrix(2, 0.9, 0.1, 0.3, 0.7), "means": vector(-1, 4)}))
	if !slices.Equal(f.Needs(), []string{"P", "means"}) {
		t.Errorf("it needs %q", f.Needs())
	}
	at := moment{previous: of(2), state: of(1), observed: of(0.5, 2)}
	at.check(t, transits(m), math.Log(0.3))
	at.check(t, weighs(m), logNormal(0.5, -1, 0.9)+math.Log(0.1))
	checkMoments(t, at.run(particles, moves(m))[0], 1.7, math.Sqrt(0.21))
	checkMoments(t, moment{}.run(particles, moves(m))[0], 1.75, math.Sqrt(0.1875))
	if got := (moment{state: of(3), observed: of(0.5, 2)}).run(1, weighs(m))[0][0]; !math.IsNaN(got) {
		t.Errorf("got %v for an index out of range", got)
	}
}

func TestVectorStates(t *testing.T) {
	m := must(bindDynamics(`state x[3]
		x[1] ~ normal(u[1], 2)
		x[t] ~ multi_normal(dot(A, x[t-1]) + u[t], S)
		[a[t], b[t], c[t]] ~ multi_normal(x[t], S)
		[d[t], e[t]] ~ normal(x[t, 2:3], 2)`,
		datasets.Variables{"A": matrix(3, 1, 1, 0, 0, 1, 0, 0, 0, 2), "S": matrix(3, 4, 1, -1, 1, 2, 0.5, -1, 0.5, 3)}))
	if !slices.Equal(m.States, []string{"x[1]", "x[2]", "x[3]"}) || len(m.Observed) != 5 || !slices.Equal(m.Inputs, []string{"u"}) {
		t.Errorf("got %+v", m)
	}
	s := mat.NewSymDense(3, of(4, 1, -1, 1, 2, 0.5, -1, 0.5, 3))
	at := moment{previous: of(1, 2, 3), state: of(0.5, 1, 2), inputs: of(10)}
	moved, _ := distmv.NewNormal(of(13, 12, 16), s, nil)
	at.check(t, transits(m), moved.LogProb(at.state))
	draws, starts := at.run(particles, moves(m)), moment{inputs: of(10)}.run(particles, moves(m))
	for i := range 3 {
		checkMoments(t, draws[i], moved.Mean(nil)[i], math.Sqrt(s.At(i, i)))
		checkMoments(t, starts[i], 10, 2)
		for j := range i {
			if c, none := stat.Covariance(draws[i], draws[j], nil), stat.Covariance(starts[i], starts[j], nil); !(math.Abs(c-s.At(i, j)) < 0.12 && math.Abs(none) < 0.15) {
				t.Errorf("got the covariances %v and %v at %d, %d", c, none, i, j)
			}
		}
	}
	seen, _ := distmv.NewNormal(at.state, s, nil)
	for present := 1; present < 32; present++ {
		var indices []int
		want := 0.0
		at.observed = of(1, -2, 3, 4, 5)
		for i, y := range at.observed {
			switch {
			case present>>i&1 == 0:
				at.observed[i] = nan
			case i < 3:
				indices = append(indices, i)
			default:
				want += logNormal(y, at.state[i-2], 2)
			}
		}
		if indices != nil {
			marginal, _ := seen.MarginalNormal(indices, nil)
			want += marginal.LogProb(elementsAt(at.observed, indices))
		}
		at.check(t, weighs(m), want)
	}
}

func TestDeterministicParts(t *testing.T) {
	const start = "state x, v; x[1] = 3; v[1] = x[1] + t; v[t] ~ normal(v[t-1], 1); y[t] ~ normal(x[t], 1)\n"
	m, at := must(bindDynamics(start+"m[t] = x[t-1] + v[t]; x[t] = m[t]", nil)), moment{previous: of(5, 2), state: of(6, 3)}
	moment{}.check(t, moves(m), 3, 10)
	if state := at.run(2, moves(m)); state[0][1] != 5+state[1][1] || m.Transition != nil {
		t.Errorf("got the states %v, or a transition density", state)
	}
	at.check(t, transits(must(bindDynamics(start+"x[t] = 2 * v[t]", nil))), logNormal(3, 2, 1))
}

func TestSeveralObservations(t *testing.T) {
	m := must(bindDynamics(walk+"k[t] ~ binomial(n[t], 0.25); n[t] ~ poisson(x[t] * u[t])", nil))
	count, at := distuv.Poisson{Lambda: 8}, moment{state: of(4), inputs: of(2), observed: of(nan, nan)}
	checkMoments(t, at.run(particles, emits(m))[0], 2, math.Sqrt2)
	for y, want := range map[[2]float64]float64{{1, 5}: count.LogProb(5) + distuv.Binomial{N: 5, P: 0.25}.LogProb(1), {nan, 5}: count.LogProb(5), {1, nan}: 0} {
		at.observed = y[:]
		at.check(t, weighs(m), want)
	}
	m = must(bindDynamics(walk+"y[t] ~ normal(x[t], u[t]); target += -u[t] * w[t] * x[t]", nil))
	if m.Emit != nil || !slices.Equal(m.Observed, []string{"y", "w"}) {
		t.Errorf("got %+v", m)
	}
	moment{state: of(4), inputs: of(2), observed: of(nan, 3)}.check(t, weighs(m), -24)
	moment{state: of(4), inputs: of(2), observed: of(3, nan)}.check(t, weighs(m), logNormal(3, 4, 2))
}

func TestProposals(t *testing.T) {
	const model = walk + "state v; v[1] = 0; v[t] ~ normal(x[t], 3); y[t] ~ normal(x[t], 1); propose x[t] ~ normal((x[t-1] + y[t]) / 2, 0.7)\n"
	m, at := must(bindDynamics(model+"propose x[1] ~ cauchy(y[1], 2)", nil)), moment{previous: of(1, 0), observed: of(4)}
	later, first := at.run(particles, guides(m)), moment{observed: of(4)}.run(10, guides(m))
	checkMoments(t, later[0], 2.5, 0.7)
	checkMoments(t, later[1], 2.5, math.Hypot(3, 0.7))
	for i, x := range first[0] {
		if want := logNormal(x, 0, 1) - logCauchy(x-4, 2); !near(first[2][i], want, 1e-12) {
			t.Errorf("got the first ratio %v, want %v", first[2][i], want)
		}
		if want := logNormal(later[0][i], 1, 1) - logNormal(later[0][i], 2.5, 0.7); !near(later[2][i], want, 1e-12) {
			t.Errorf("got the ratio %v, want %v", later[2][i], want)
		}
	}
	if got := (moment{observed: of(4)}).run(2, guides(must(bindDynamics(model, nil))))[2][1]; got != 0 {
		t.Errorf("got the ratio %v for a start with no proposal", got)
	}
}

func TestCorridor(t *testing.T) {
	m, at := example("corridor"), moment{previous: of(28), state: of(28.6), observed: of(0.5), inputs: of(0.5)}
	at.check(t, weighs(m), logNormal(0.5, math.Exp(-1.4*1.4/2), 0.2))
	at.check(t, transits(m), logNormal(28.6, 28.5, 0.1))
}

func TestAnglesAreComparedTheShortWayRound(t *testing.T) {
	for text, want := range map[string]float64{
		"y[t] ~ normal(atan2(x[t], -1), 1)":                                  logNormal(-3+2*math.Pi, math.Atan2(0.1, -1), 1),
		"y[t] ~ normal(wrap(x[t]) * 180 / pi + 340, 9)":                      logNormal(357, 18/math.Pi+340, 9),
		"y[t] ~ normal(5 + 0.1 * atan2(x[t], -1), 1)":                        logNormal(-3, 5+0.1*math.Atan2(0.1, -1), 1),
		"[y[t], z[t]] ~ multi_normal([9, wrap(x[t] + 3)], [[1, 0], [0, 1]])": logNormal(-3, 9, 1) + logNormal(-3+2*math.Pi, 3.1, 1),
	} {
		m := must(bindDynamics(walk+text, nil))
		moment{state: of(0.1), observed: of(-3, -3)[:len(m.Observed)]}.check(t, weighs(m), want)
	}
}
