package diffusion

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func zeroSNR() Schedule {
	s := unclipped(DefaultSchedule(), PredictVelocity)
	s.ZeroTerminalSNR = true
	return s
}

// followLevels takes one value from pure noise through updates. A learnt variance is 0.4.
func followLevels(updates []update, z float64, denoise func(x float64, l Level) float64, noise func(step int) float64) float64 {
	var images [1 + maxOrder]float64
	x := z * updates[0].level.pureNoise().Noise
	for step, u := range updates {
		images[0] = denoise(x, u.level)
		remembered := u.remembered(images[0], x)
		x *= u.keepX
		for age, image := range images {
			x += u.keepImages[age] * image
		}
		if u.addNoise != 0 {
			x += u.addNoise * math.Exp(0.7*u.varianceRange/2) * noise(step)
		}
		if !u.stays {
			images[0] = remembered
			copy(images[1:], images[:])
		}
	}
	return x
}

func TestObjectivesMatchDiffusers(t *testing.T) {
	var cases []struct {
		Config     json.RawMessage
		Solver     Solver
		Start, End []float64
	}
	if check(t, json.Unmarshal(must(os.ReadFile("testdata/objectives.json")), &cases)); len(cases) == 0 {
		t.Fatal("the fixture is empty")
	}
	for _, c := range cases {
		o, period := must(Own{}.parseObjective(c.Config)), 700.0
		if _, ok := o.(EDM); ok {
			period = 1
		}
		denoise := func(x float64, l Level) float64 { return implied(l, x, math.Sin(x)*math.Cos(l.Timestep/period)) }
		for i, z := range c.Start {
			got := followLevels(must(c.Solver.updates(o, 1)), z, denoise, func(step int) float64 { return math.Cos(float64(step)) })
			if !(math.Abs(got-c.End[i]) < agreement*max(1, math.Abs(got))) {
				t.Errorf("%s, %+v: got %g, want %g", classOf(c.Config), c.Solver, got, c.End[i])
			}
		}
	}
}

func mixtureAt(part int, l Level) distuv.Normal {
	return distuv.Normal{Mu: l.Signal * mixture[part].mean, Sigma: math.Hypot(l.Signal*mixture[part].sd, l.Noise)}
}

// mixtureDenoiser is the exact mean of x₀.
func mixtureDenoiser(x float64, l Level) (mean float64) {
	first := 1 / (1 + mixture[1].share/mixture[0].share*math.Exp(mixtureAt(1, l).LogProb(x)-mixtureAt(0, l).LogProb(x)))
	for part, share := range []float64{first, 1 - first} {
		p := mixture[part]
		mean += share * (p.mean - l.Signal*p.sd*p.sd*mixtureAt(part, l).ScoreInput(x))
	}
	return mean
}

func TestEverySolverServesEveryObjective(t *testing.T) {
	solvers := append([]Solver{{Method: Euler}, {Method: Heun}}, everySolver...)
	for _, o := range []Objective{Flow{}, Flow{Shift: 3}, EDM{}, tabulated(zeroSNR())} {
		for _, s := range solvers {
			s.Steps = 100
			updates := must(s.updates(o, 1))
			distance := ksDistance(300, 1, func(r *rand.Rand) float64 {
				return followLevels(updates, r.NormFloat64(), mixtureDenoiser, func(int) float64 { return r.NormFloat64() })
			})
			if !(distance < ksLimit) {
				t.Errorf("%T, %+v: the distance is %.2f", o, s, distance)
			}
			for _, s.Spacing = range []Spacing{Spanning, Quadratic, LogSNR, Karras, Linspace} {
				for _, s.Steps = range []int{1, 2, 3, 4, 11} {
					if x := followLevels(must(s.updates(o, 1)), 1.5, mixtureDenoiser, func(int) float64 { return 1 }); x-x != 0 {
						t.Fatalf("%T, %+v ends at %g", o, s, x)
					}
				}
			}
		}
	}
}

func TestEulerAndHeunConvergeAtTheirOrder(t *testing.T) {
	quantile := func(x float64, l Level) float64 {
		return mixture[0].share*mixtureAt(0, l).CDF(x) + mixture[1].share*mixtureAt(1, l).CDF(x)
	}
	for _, o := range []Objective{Flow{}, EDM{}} {
		for runs, method := range map[int]Method{1: Euler, 2: Heun} {
			errorAt := func(steps int) float64 {
				updates := must(Solver{Method: method, Steps: steps, Spacing: Spanning}.updates(o, 1))
				taken, start := runs*steps*8/10, updates[0].level
				end := followLevels(updates[:taken], 0.8, mixtureDenoiser, nil)
				return math.Abs(quantile(end, updates[taken].level) - quantile(0.8*start.pureNoise().Noise, start))
			}
			if order := math.Log2(errorAt(200) / errorAt(400)); !(math.Abs(order-float64(runs)) < 0.1) {
				t.Errorf("%T, %s: the order is %.2f", o, method, order)
			}
		}
	}
}

// Karras et al. choose their constants for just this.
func TestEDMGivesUnitVariances(t *testing.T) {
	for _, at := range []float64{0, 0.3, 1} {
		l := EDM{SigmaData: 0.7}.Level(at)
		if in, out := math.Hypot(0.7*l.Signal, l.Noise), math.Hypot(0.7*l.TargetSignal, l.TargetNoise); !(math.Abs(in-1)+math.Abs(out-1) < 1e-12) {
			t.Errorf("at %g the input has a deviation of %g, and the target of %g", at, in, out)
		}
	}
}

// bent is a flow with its levels changed.
type bent struct {
	Flow
	change func(l *Level)
}

func (b bent) Level(t float64) Level {
	l := b.Flow.Level(t)
	b.change(&l)
	return l
}

func TestBadObjectives(t *testing.T) {
	noiseAtZeroSNR := zeroSNR()
	noiseAtZeroSNR.Prediction = PredictNoise
	for want, o := range map[string]Objective{
		"shift":            Flow{Shift: -1},
		"sigma_max":        EDM{SigmaMin: 5, SigmaMax: 1},
		"predict v or x0":  noiseAtZeroSNR,
		"grow against":     bent{change: func(l *Level) { l.Signal, l.Noise = l.Noise, l.Signal }},
		"t = 1 is a multi": bent{change: func(l *Level) { l.TargetSignal = 0 }},
	} {
		recipe := DefaultRecipe()
		recipe.Objective = o
		wantError(t, recipe.Check(), want)
	}
	_, err := Solver{Spacing: Leading}.Resolve(Flow{})
	wantError(t, err, "continuous")
}
