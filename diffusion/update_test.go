package diffusion

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

var everySolver = []Solver{
	{Method: DDIM}, {Method: DDIM, Eta: 0.5}, {Method: DDPM}, {Method: DDIM, Correctors: 2},
	{Method: DPM, Order: 2}, {Method: DPM, Order: 3}, {Method: DPM, Order: 2, Eta: 1}, {Method: DPM, Order: 3, Eta: 1},
	{Method: UniPC, Order: 1}, {Method: UniPC, Order: 2}, {Method: UniPC, Order: 3}, {Method: UniPC, Order: 3, Correctors: 1},
	{Method: PNDM}, {Method: PNDM, Correctors: 1}, {Method: EulerAncestral},
}

// alongTimesteps goes down a grid, and on to the ᾱ of end.
func (s Solver) alongTimesteps(schedule Schedule, grid []int, end float64) []update {
	return s.along(schedule, append(schedule.levels(grid...), schedule.level(0, end)))
}

// implied is the x₀ that a network's output stands for.
func implied(l Level, x, output float64) float64 {
	fromX, fromOutput := l.imageWeights()
	return fromX*x + fromOutput*output
}

// remembered is what later updates see of this one.
func (u update) remembered(image, x float64) float64 {
	if u.remember == [2]float64{} {
		return image
	}
	return u.remember[0]*image + u.remember[1]*x
}

// follow takes one pixel through updates in float64. noise may be nil if none is added.
func follow(updates []update, schedule Schedule, x float64, network func(x float64, t int) float64, noise func(step int) float64) float64 {
	var images [1 + maxOrder]float64
	for step, u := range updates {
		if images[0] = implied(u.level, x, network(x, int(u.level.Timestep))); schedule.Clip {
			images[0] = max(-schedule.ClipRange, min(schedule.ClipRange, images[0]))
		}
		remembered := u.remembered(images[0], x)
		x *= u.keepX
		for age, image := range images {
			x += u.keepImages[age] * image
		}
		if u.addNoise != 0 {
			x += u.addNoise * noise(step)
		}
		if !u.stays {
			images[0] = remembered
			copy(images[1:], images[:])
		}
	}
	return x
}

func unclipped(s Schedule, prediction string) Schedule {
	s.Clip, s.Prediction = false, prediction
	return s
}

// mixture is data from two Gaussians, for which all about the forward process is known.
var mixture = [2]struct{ share, mean, sd float64 }{{0.3, -0.6, 0.25}, {0.7, 0.4, 0.35}}

func noised(part int, alphaBar float64) distuv.Normal {
	p := mixture[part]
	return distuv.Normal{Mu: math.Sqrt(alphaBar) * p.mean, Sigma: math.Sqrt(alphaBar*p.sd*p.sd + 1 - alphaBar)}
}

func mixtureCDF(x, alphaBar float64) float64 {
	return mixture[0].share*noised(0, alphaBar).CDF(x) + mixture[1].share*noised(1, alphaBar).CDF(x)
}

// exactNetwork is the best prediction for the mixture, of the kind that the schedule names.
func exactNetwork(schedule Schedule) func(x float64, t int) float64 {
	alphaBars := schedule.AlphaBars()
	return func(x float64, t int) float64 {
		a, b, signal, sigma := noised(0, alphaBars[t]), noised(1, alphaBars[t]), math.Sqrt(alphaBars[t]), math.Sqrt(1-alphaBars[t])
		first := 1 / (1 + mixture[1].share/mixture[0].share*math.Exp(b.LogProb(x)-a.LogProb(x)))
		noise := -sigma * (first*a.ScoreInput(x) + (1-first)*b.ScoreInput(x))
		image := (x - sigma*noise) / signal
		switch schedule.Prediction {
		case PredictVelocity:
			return signal*noise - sigma*image
		case PredictImage:
			return image
		}
		return noise
	}
}

// fine has so many timesteps that a grid's rounding does not show.
func fine(s Schedule) Schedule {
	s.Timesteps, s.BetaStart, s.BetaEnd = 100_000, s.BetaStart/100, s.BetaEnd/100
	return tabulated(s)
}

// In one dimension the probability flow keeps each point's quantile, which gives its error exactly.
func TestSolversConvergeAtTheirOrder(t *testing.T) {
	for _, c := range []struct {
		Solver
		order float64
	}{
		{Solver{Method: DDIM}, 1}, {Solver{Method: DPM, Order: 1}, 1}, {Solver{Method: DPM, Order: 2}, 2}, {Solver{Method: DPM, Order: 3}, 3},
		{Solver{Method: UniPC, Order: 1}, 2}, {Solver{Method: UniPC, Order: 2}, 3}, {Solver{Method: UniPC, Order: 3}, 4},
	} {
		for _, schedule := range []Schedule{unclipped(fine(DefaultSchedule()), PredictNoise), unclipped(fine(cosineSchedule()), PredictVelocity)} {
			alphaBars, network := schedule.AlphaBars(), exactNetwork(schedule)
			for _, spacing := range []Spacing{LogSNR, Karras} {
				errorAt := func(steps int) (sum float64) {
					// The end of a grid is where rounding shows, and where orders drop.
					grid := schedule.gridBelow(schedule.Timesteps, spacing, steps+1)
					updates := c.alongTimesteps(schedule, grid, 1)[:steps*7/10]
					for x := -2.0; x <= 2; x += 0.5 {
						end := follow(updates, schedule, x, network, nil)
						sum += math.Abs(mixtureCDF(end, alphaBars[grid[len(updates)]]) - mixtureCDF(x, alphaBars[grid[0]]))
					}
					return sum
				}
				order := math.Log2(errorAt(200) / errorAt(400))
				if t.Logf("%s %d, %s, %s: order %.2f", c.Method, c.Order, schedule.Betas, spacing, order); !(math.Abs(order-c.order) < 0.25) {
					t.Errorf("want order %g", c.order)
				}
			}
		}
	}
}

// For Gaussian data a solver is linear in its start and its noises, so its variance is known without sampling.
func TestStochasticSolversConvergeAtTheirOrder(t *testing.T) {
	const variance = 0.3
	schedule := unclipped(fine(DefaultSchedule()), PredictNoise)
	alphaBars := schedule.AlphaBars()
	marginal := func(t int) float64 { return alphaBars[t]*variance + 1 - alphaBars[t] }
	network := func(x float64, t int) float64 { return x * math.Sqrt(1-alphaBars[t]) / marginal(t) }
	for order := 1; order <= 3; order++ {
		errorAt := func(steps int) float64 {
			grid := schedule.gridBelow(schedule.Timesteps, LogSNR, steps+1)
			updates := Solver{Method: DPM, Order: order, Eta: 1}.alongTimesteps(schedule, grid, 1)[:steps*7/10]
			got := math.Pow(follow(updates, schedule, 1, network, func(int) float64 { return 0 }), 2) * marginal(grid[0])
			for kicked := range updates {
				kick := func(step int) float64 { return float64(max(0, 1-(step-kicked)*(step-kicked))) }
				got += math.Pow(follow(updates, schedule, 0, network, kick), 2)
			}
			return math.Abs(got - marginal(grid[len(updates)]))
		}
		// A step's noise ignores how the image depends on it, which allows no more than order 2.
		if got, want := math.Log2(errorAt(200)/errorAt(400)), float64(min(order, 2)); !(math.Abs(got-want) < 0.25) {
			t.Errorf("order %d converges at %.2f, want %g", order, got, want)
		}
	}
}

// ksDistance is the Kolmogorov-Smirnov statistic of draws from the noised mixture, times √n.
func ksDistance(n int, alphaBar float64, draw func(random *rand.Rand) float64) (worst float64) {
	random, draws := rand.New(rand.NewPCG(1, 2)), make([]float64, n)
	for i := range draws {
		draws[i] = draw(random)
	}
	slices.Sort(draws)
	for i, x := range draws {
		worst = max(worst, math.Abs(mixtureCDF(x, alphaBar)-(float64(i)+0.5)/float64(n)))
	}
	return worst * math.Sqrt(float64(n))
}

const ksLimit = 1.95 // one in a thousand

func TestEverySolverDrawsTheMixture(t *testing.T) {
	for i, s := range everySolver {
		schedule := unclipped([]Schedule{DefaultSchedule(), cosineSchedule()}[i%2], []string{PredictNoise, PredictVelocity, PredictImage}[i%3])
		s.Steps = 100
		updates, network := must(s.updates(schedule, 1)), exactNetwork(schedule)
		distance := ksDistance(2000, 1, func(r *rand.Rand) float64 {
			return follow(updates, schedule, r.NormFloat64(), network, func(int) float64 { return r.NormFloat64() })
		})
		if !(distance < ksLimit) {
			t.Errorf("%+v: the distance is %.2f", s, distance)
		}
	}
}

func TestLangevinStepsFindTheNoisedMixture(t *testing.T) {
	const timestep = 150
	schedule := unclipped(DefaultSchedule(), PredictNoise)
	updates := Solver{Method: DDIM, Correctors: 200, SNR: 0.15}.alongTimesteps(schedule, []int{timestep + 1, timestep}, 1)[1:201]
	network := exactNetwork(schedule)
	distance := ksDistance(2000, schedule.AlphaBars()[timestep], func(r *rand.Rand) float64 {
		return follow(updates, schedule, 3, network, func(int) float64 { return r.NormFloat64() })
	})
	if !(distance < ksLimit) {
		t.Errorf("the distance is %.2f", distance)
	}
}

func TestEverySolverIsFiniteAtEveryStepCount(t *testing.T) {
	for _, schedule := range []Schedule{DefaultSchedule(), tabulated(cosineSchedule())} {
		network := exactNetwork(schedule)
		for _, s := range everySolver {
			for _, s.Spacing = range spacings {
				for s.Steps = 1; s.Steps <= 50; s.Steps++ {
					updates := must(s.updates(schedule, 1))
					x := follow(updates, schedule, 1.5, network, func(step int) float64 { return math.Cos(float64(step)) })
					runs := s.Steps + (s.Steps-1)*s.Correctors
					if s.Method == PNDM && s.Steps > 1 {
						runs++
					}
					if !(math.Abs(x) <= 1) || len(updates) != runs {
						t.Fatalf("%s, %+v: %d updates end at %g", schedule.Betas, s, len(updates), x)
					}
				}
			}
		}
	}
}

// The figures are those of diffusers' own tests, which end at t = 0.
func TestTheFiguresOfDiffusersTests(t *testing.T) {
	for _, c := range []struct {
		method     Method
		prediction string
		want       float64
	}{{DPM, PredictNoise, 0.3301}, {DPM, PredictVelocity, 0.2251}, {UniPC, PredictNoise, 0.2464}, {UniPC, PredictVelocity, 0.1014}} {
		schedule, s := unclipped(DefaultSchedule(), c.prediction), Solver{Method: c.method, Order: 2, Spacing: Linspace}
		updates, mean := s.alongTimesteps(schedule, s.grid(schedule, 1000, 10), schedule.AlphaBars()[0]), 0.0
		for i := range 768 {
			mean += math.Abs(follow(updates, schedule, float64(i)/768, func(x float64, t int) float64 { return x * float64(t) / float64(t+1) }, nil)) / 768
		}
		if !(math.Abs(mean-c.want) < 1e-4) {
			t.Errorf("%+v: got %.5f", c, mean)
		}
	}
}

func TestMultistepSolversMatchDiffusers(t *testing.T) {
	var expected struct {
		Runs []struct {
			Solver
			Prediction string
			Start, End []float64
		}
		Grids []struct {
			Spacing   Spacing
			Timesteps []int
		}
	}
	check(t, json.Unmarshal(must(os.ReadFile("testdata/solvers.json")), &expected))
	if len(expected.Runs) == 0 || len(expected.Grids) == 0 {
		t.Fatal("the fixture is empty")
	}
	network := func(x float64, t int) float64 { return math.Sin(x) * float64(t) / 1000 }
	for _, c := range expected.Runs {
		schedule := unclipped(DefaultSchedule(), c.Prediction)
		for i, x := range c.Start {
			got := follow(must(c.updates(schedule, 1)), schedule, x, network, func(step int) float64 { return math.Cos(float64(step)) })
			if !(math.Abs(got/c.End[i]-1) < agreement) {
				t.Errorf("%+v: got %g", c, got)
			}
		}
	}
	for _, want := range expected.Grids {
		if got := must(DefaultSchedule().Grid(want.Spacing, len(want.Timesteps))); !slices.Equal(got, want.Timesteps) {
			t.Errorf("%s: got %v, want %v", want.Spacing, got, want.Timesteps)
		}
	}
}
