package diffusion

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mote/mote/kernels/cpu"
)

// ring is eight round Gaussians in the plane, of unequal weights, with their exact score.
type ring struct{ jacobians [][2][2]float64 }

const ringSD = 0.2

func ringMode(k int) (centre [2]float64, weight float64) {
	sin, cos := math.Sincos(float64(k) * math.Pi / 4)
	return [2]float64{1.4 * cos, 1.4 * sin}, float64(k+1) / 36
}

func (*ring) Size() int  { return 2 }
func (*ring) Batch() int { return 4096 }

func (r *ring) Denoise(clean, noisy []float32, l Level) error {
	variance := l.Signal*l.Signal*ringSD*ringSD + l.Noise*l.Noise
	gain, kept := l.Signal*ringSD*ringSD/variance, l.Noise*l.Noise/variance
	var centres [8][2]float64
	var priors, logs [8]float64
	for k := range centres {
		centres[k], priors[k] = ringMode(k)
	}
	r.jacobians = r.jacobians[:0]
	for i := 0; i < len(noisy); i += 2 {
		x := [2]float64{float64(noisy[i]), float64(noisy[i+1])}
		for k, c := range centres { // All are equally far from the origin.
			logs[k] = l.Signal * (x[0]*c[0] + x[1]*c[1]) / variance
		}
		var mean [2]float64
		var jacobian [2][2]float64
		total, most := 0.0, slices.Max(logs[:])
		for k, c := range centres {
			w := priors[k] * math.Exp(logs[k]-most)
			total += w
			for a := range 2 {
				mean[a] += w * c[a]
				jacobian[a][0], jacobian[a][1] = jacobian[a][0]+w*c[a]*c[0], jacobian[a][1]+w*c[a]*c[1]
			}
		}
		for a := range 2 {
			clean[i+a] = float32(gain*x[a] + kept*mean[a]/total)
			for b := range 2 {
				jacobian[a][b] = kept * l.Signal / variance * (jacobian[a][b] - mean[a]*mean[b]/total) / total
			}
			jacobian[a][a] += gain
		}
		r.jacobians = append(r.jacobians, jacobian)
	}
	return nil
}

func (r *ring) Pull(gradient, direction []float32) error {
	for i, j := range r.jacobians {
		for a := range 2 {
			gradient[2*i+a] = float32(j[0][a]*float64(direction[2*i]) + j[1][a]*float64(direction[2*i+1]))
		}
	}
	return nil
}

// ringPosterior returns the weights of the modes and the mean, given y = a·x + noise.
func ringPosterior(a [2]float64, y, noise float64) (weights [8]float64, mean [2]float64) {
	variance := ringSD*ringSD*floats.Dot(a[:], a[:]) + noise*noise
	for k := range weights {
		c, prior := ringMode(k)
		miss := y - floats.Dot(a[:], c[:])
		weights[k] = prior * distuv.Normal{Sigma: math.Sqrt(variance)}.Prob(miss)
		for i := range mean {
			mean[i] += weights[k] * (c[i] + ringSD*ringSD*a[i]*miss/variance)
		}
	}
	floats.Scale(1/floats.Sum(weights[:]), mean[:])
	floats.Scale(1/floats.Sum(weights[:]), weights[:])
	return weights, mean
}

// ringErrors returns the largest error in a mode's weight, and the distance to the exact mean.
func ringErrors(t testing.TB, o Objective, particles, draws int) (weight, mean float64) {
	a, y, noise := [2]float64{1, 0.3}, 0.7, 0.1
	options := PosteriorOptions{SampleOptions: SampleOptions{Count: draws}, Particles: particles}
	p := must(DrawPosterior(t.Context(), new(ring), o, Observation{Matrix(mat.NewDense(1, 2, a[:])), []float64{y}, noise}, options))
	weights, want := ringPosterior(a, y, noise)
	for x := range slices.Chunk(p.Draws.Float32s(), 2) {
		weights[int(math.Round(math.Atan2(float64(x[1]), float64(x[0]))*4/math.Pi)+8)%8] -= 1 / float64(draws)
	}
	weight, mean = floats.Norm(weights[:], math.Inf(1)), floats.Distance(convert(make([]float64, 2), p.Mean.Float32s()), want[:], 2)
	t.Logf("%T, %d particles: a weight is off by %.3f, and the mean by %.3f; %d of %d filters collapsed", o, particles, weight, mean, p.Collapsed(), len(p.Filters))
	return weight, mean
}

func TestParticlesTakeAwayTheBiasOfGuidance(t *testing.T) {
	// The share of a mode in 1,000 independent draws has a deviation of at most 0.016.
	if weight, mean := ringErrors(t, Flow{}, 1, 1000); !(weight > 0.12 && mean > 0.1) {
		t.Error("plain guidance has no bias to take away")
	}
	for _, o := range []Objective{Flow{}, unclipped(DefaultSchedule(), PredictNoise)} {
		if weight, mean := ringErrors(t, o, 2048, 256); !(weight < 0.08 && mean < 0.05) {
			t.Error("the posterior is off")
		}
	}
}

// The table in docs/inverse.md comes from this.
func BenchmarkPosteriorError(b *testing.B) {
	for _, particles := range []int{1, 2, 4, 16, 64, 1024} {
		ringErrors(b, Flow{}, particles, 8192)
	}
}

// square is an operator that is not linear.
type square struct{}

func (square) Size(int) (int, error)       { return 1, nil }
func (square) Apply(y, x []float64)        { y[0] = x[1] * x[1] }
func (square) Adjoint(dx, x, dy []float64) { dx[0], dx[1] = 0, 2*x[1]*dy[0] }

func TestAnOperatorNeedNotBeLinear(t *testing.T) {
	const y, noise, step = 1.0, 0.2, 0.001
	var total, first, second float64
	for x := -3.0; x < 3; x += step {
		for k := range 8 {
			c, prior := ringMode(k)
			density := prior * distuv.Normal{Mu: c[1], Sigma: ringSD}.Prob(x) * distuv.Normal{Mu: x * x, Sigma: noise}.Prob(y)
			total, first, second = total+density, first+density*x, second+density*x*x
		}
	}
	mean, sd := first/total, math.Sqrt(second/total-first*first/total/total)
	options := PosteriorOptions{SampleOptions: SampleOptions{Count: 1}, Particles: 4096}
	p := must(DrawPosterior(t.Context(), new(ring), EDM{SigmaData: 1}, Observation{square{}, []float64{y}, noise}, options))
	if gotMean, gotSD := float64(p.Mean.Float32s()[1]), float64(p.SD.Float32s()[1]); !(math.Abs(gotMean-mean) < 0.1 && math.Abs(gotSD-sd) < 0.05) {
		t.Errorf("got %.3f ± %.3f, want %.3f ± %.3f", gotMean, gotSD, mean, sd)
	}
}

// Under a mask the system is diagonal, so the twist has a closed form.
func TestTheTwistFitsColumnsInAnyUnits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const variance = 0.5
		noise := rapid.SampledFrom([]float64{0, 0.01}).Draw(t, "noise")
		columns, y := Standard{Mean: []float64{0}, Deviation: []float64{0}}, []float64{noise + 1e-9} // a constant one
		want := []float64{0}
		for _, power := range rapid.SliceOfN(rapid.Float64Range(-4, 6), 30, 60).Draw(t, "units") {
			sd, miss := math.Pow(10, power), math.Cos(float64(len(y)))
			columns.Mean, columns.Deviation, y = append(columns.Mean, 3*sd), append(columns.Deviation, sd), append(y, (3+miss)*sd)
			want = append(want, miss*sd*sd/(noise*noise+variance*sd*sd))
		}
		gradient := make([]float32, len(y))
		log := newTwist(Observation{columns, y, noise}, len(y)).at(gradient, make([]float32, len(y)), variance)
		if got := convert(make([]float64, len(y)), gradient); !floats.EqualApprox(got, want, 1e-5) || !(log > -float64(len(y))-1) {
			t.Errorf("got %g and the gradient %g, want %g", log, got, want)
		}
	})
}

func TestAdjointsAreTransposes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{2, 4, 6}), 2, 4).Draw(t, "shape")
		o := rapid.SampledFrom([]Operator{must(Blur(shape, 1.5)), must(Downsample(shape, 2))}).Draw(t, "operator")
		waves := func(n int) (v []float64) {
			for i := range n {
				v = append(v, math.Sin(float64(i*i+n)))
			}
			return v
		}
		x, dy := waves(sizeOf(shape)), waves(must(o.Size(sizeOf(shape))))
		y, dx := slices.Clone(dy), slices.Clone(x)
		o.Apply(y, x)
		if o.Adjoint(dx, x, dy); !(math.Abs(floats.Dot(y, dy)-floats.Dot(x, dx)) < 1e-10) {
			t.Errorf("%g is not %g", floats.Dot(y, dy), floats.Dot(x, dx))
		}
	})
}

func TestOperatorsHaveTheirValues(t *testing.T) {
	y := make([]float64, 5)
	// The figures are those of the example in SciPy's documentation of gaussian_filter1d.
	if must(Blur([]int{1, 5}, 1)).Apply(y, []float64{1, 2, 3, 4, 5}); !floats.EqualApprox(y, []float64{1.42704095, 2.06782203, 3, 3.93217797, 4.57295905}, 1e-7) {
		t.Errorf("the blur gives %v", y)
	}
	if must(Downsample([]int{1, 2, 4}, 2)).Apply(y[:2], []float64{1, 2, 3, 4, 5, 6, 7, 8}); y[0] != 3.5 || y[1] != 5.5 {
		t.Errorf("downsampling gives %v", y[:2])
	}
}

func TestAPosteriorPicksTheImageThatFits(t *testing.T) {
	m, device := trained(t, tinyRecipe(300)), open(t, cpu.Options{})
	observed := Observation{Values: slices.Repeat([]float64{math.NaN()}, 32)}
	observed.Values[1], observed.Values[6] = -0.95, -0.95 // The top half is dark, so the bottom is white.
	draw := func(count, batch int) []float32 {
		options := PosteriorOptions{SampleOptions: SampleOptions{Count: count, Batch: batch, Solver: Solver{Steps: 20}}, Particles: 8}
		return must(m.Posterior(t.Context(), device, observed, options)).Draws.Float32s()
	}
	draws := draw(4, 0)
	for image := range slices.Chunk(draws, 32) {
		if !(math.Abs(float64(image[1])+0.95) < 1e-5 && image[25] > 0.5) {
			t.Errorf("got %v", image)
		}
	}
	if !slices.Equal(draw(2, 3), draws[:64]) {
		t.Error("the draws depend on their count or the batch")
	}
	one := PosteriorOptions{SampleOptions: SampleOptions{Count: 1}}
	for want, change := range map[string]func(y *Observation, o *PosteriorOptions){
		"has 2 values":        func(y *Observation, _ *PosteriorOptions) { y.Values = y.Values[:2] },
		"takes 4 values":      func(y *Observation, _ *PosteriorOptions) { y.Operator = Matrix(mat.NewDense(1, 4, nil)) },
		"deviation":           func(y *Observation, _ *PosteriorOptions) { y.NoiseSD = -1 },
		"adds noise":          func(_ *Observation, o *PosteriorOptions) { o.Method = UniPC },
		"number of particles": func(_ *Observation, o *PosteriorOptions) { o.Particles = -1 },
		"one example":         func(_ *Observation, o *PosteriorOptions) { o.Classes = []int{0, 1} },
	} {
		y, o := observed, one
		change(&y, &o)
		_, err := m.Posterior(t.Context(), device, y, o)
		wantError(t, err, want)
	}
}
