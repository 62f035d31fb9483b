package evaluate

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/nn"
)

const (
	dataSD       = 0.2
	dataVariance = dataSD*dataSD + 1/(127.5*127.5*12) // with that of rounding to bytes
)

// linear predicts gain(ᾱ) times the noisy image.
type linear struct {
	alphaBars []float64
	gain      func(alphaBar float64) float64
	batch     int
}

func (l linear) Batch() int { return l.batch }

func (l linear) Denoise(images []float32, queries []diffusion.Query) error {
	for i := range images {
		images[i] *= float32(l.gain(l.alphaBars[queries[i*len(queries)/len(images)].Timestep]))
	}
	return nil
}

// exactGain gives the mean of the clean image, given the noisy one.
func exactGain(a float64) float64 { return math.Sqrt(a) * dataVariance / (a*dataVariance + 1 - a) }

// closedForm returns the terms for a linear denoiser on Gaussian data, in bits.
func closedForm(s diffusion.Schedule, gain func(float64) float64) (prior, steps, reconstruction float64) {
	a := s.AlphaBars()
	squaredError := func(t int) float64 {
		return square(1-gain(a[t])*math.Sqrt(a[t]))*dataVariance + square(gain(a[t]))*(1-a[t])
	}
	divergence := func(squaredGap, from, to float64) float64 {
		return (math.Log(to/from) + (from+squaredGap)/to - 1) / 2 / math.Ln2
	}
	snr := func(t int) float64 { return a[t] / (1 - a[t]) }
	// These are in terms of the signal-to-noise ratio, unlike the code under test.
	posterior := func(t int) float64 { return (1 - a[t-1]) * (1 - snr(t)/snr(t-1)) }
	for t := 1; t < len(a); t++ {
		variance := posterior(t)
		if s.Variance == diffusion.LargeVariance {
			variance = 1 - a[t]/a[t-1]
		}
		steps += divergence(posterior(t)*(snr(t-1)-snr(t))*squaredError(t), posterior(t), variance)
	}
	miss, decoder := distuv.Normal{Sigma: math.Sqrt(squaredError(0))}, distuv.Normal{Sigma: math.Sqrt(posterior(1))}
	reconstruction = 2 * quad.Fixed(func(e float64) float64 {
		return -miss.Prob(e) * math.Log2(decoder.CDF(e+1.0/255)-decoder.CDF(e-1.0/255))
	}, -7*miss.Sigma, 0, 100, nil, 0)
	last := a[len(a)-1]
	return divergence(last*dataVariance, 1-last, 1), steps, reconstruction
}

func wantClosedForm(t *testing.T, got Bound, s diffusion.Schedule, gain func(float64) float64) {
	t.Helper()
	prior, steps, reconstruction := closedForm(s, gain)
	near(t, "the prior term", got.Prior.Mean, prior, 4*got.Prior.StandardError)
	near(t, "the steps' term", got.Steps.Mean, steps, 4*got.Steps.StandardError)
	near(t, "the reconstruction term", got.Reconstruction.Mean, reconstruction, 4*got.Reconstruction.StandardError)
	near(t, "the total", got.Total.Mean, prior+steps+reconstruction, 4*got.Total.StandardError)
	near(t, "the relative error", got.Total.StandardError/got.Total.Mean, 0, 0.02)
}

func TestBoundOfTheExactDenoiser(t *testing.T) {
	for name, change := range map[string]func(*diffusion.Schedule, *BoundOptions){
		"linear":         func(*diffusion.Schedule, *BoundOptions) {},
		"cosine":         func(s *diffusion.Schedule, _ *BoundOptions) { s.Betas = diffusion.CosineBetas },
		"large variance": func(s *diffusion.Schedule, _ *BoundOptions) { s.Variance = diffusion.LargeVariance },
		"one timestep":   func(_ *diffusion.Schedule, o *BoundOptions) { o.Timesteps = 1 },
		"all timesteps":  func(s *diffusion.Schedule, o *BoundOptions) { s.Timesteps, o.Timesteps = 30, 30 },
	} {
		t.Run(name, func(t *testing.T) {
			s, o := diffusion.DefaultSchedule(), BoundOptions{}
			change(&s, &o)
			got := must(VariationalBound(t.Context(), linear{s.AlphaBars(), exactGain, 37}, s, gaussian(3000, dataSD, 1), o))
			wantClosedForm(t, got, s, exactGain)
			// No code beats the entropy, and the large variance, which suits spread-out data, comes near it.
			entropy := math.Log2(127.5 * dataSD * math.Sqrt(2*math.Pi*math.E))
			if gap := got.Total.Mean - entropy; !(gap > 0 && (gap < 0.5 || s.Variance != diffusion.LargeVariance)) {
				t.Errorf("the bound is %v, and the entropy %v", got.Total, entropy)
			}
		})
	}
}

// silent returns a model whose network outputs zero, so that its denoiser is linear.
func silent(prediction string) *diffusion.Model {
	m := &diffusion.Model{Schedule: diffusion.DefaultSchedule(), UNet: must(nn.ParseUNetConfig([]byte(`{"sample_size": 4,
		"in_channels": 1, "out_channels": 1, "block_out_channels": [4], "layers_per_block": 1, "norm_num_groups": 1,
		"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "mid_block_type": null}`)))}
	m.Weights = must(nn.NewWeights(must(m.UNet.Params())))
	m.Schedule.Prediction, m.Schedule.Clip = prediction, false
	m.Schedule.BetaStart, m.Schedule.BetaEnd, m.Schedule.Timesteps = 0.01, 0.1, 100
	return m
}

func TestBoundOfEachKindOfNetwork(t *testing.T) {
	for prediction, gain := range map[string]func(float64) float64{
		diffusion.PredictNoise:    func(a float64) float64 { return 1 / math.Sqrt(a) },
		diffusion.PredictVelocity: math.Sqrt,
		diffusion.PredictImage:    func(float64) float64 { return 0 },
	} {
		t.Run(prediction, func(t *testing.T) {
			m := silent(prediction)
			d := must(diffusion.NewDenoiser(open(t), m, 50))
			defer d.Close()
			wantClosedForm(t, must(VariationalBound(t.Context(), d, m.Schedule, gaussian(601, dataSD, 2), BoundOptions{})), m.Schedule, gain)
		})
	}
}

func TestBoundDependsOnTheSeedAndNotTheBatch(t *testing.T) {
	s, images := diffusion.DefaultSchedule(), gaussian(9, dataSD, 3)
	bound := func(batch int, seed uint64) Bound {
		return must(VariationalBound(t.Context(), linear{s.AlphaBars(), exactGain, batch}, s, images, BoundOptions{Seed: seed}))
	}
	if bound(1, 0) != bound(50, 0) || bound(1, 0) == bound(1, 1) {
		t.Errorf("got %v, %v and %v", bound(1, 0), bound(50, 0), bound(1, 1))
	}
}

func TestBoundFailures(t *testing.T) {
	s, images := diffusion.DefaultSchedule(), gaussian(2, dataSD, 3)
	broken := linear{s.AlphaBars(), func(float64) float64 { return math.NaN() }, 4}
	_, err := VariationalBound(t.Context(), broken, s, images, BoundOptions{})
	wantError(t, err, "not finite")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = VariationalBound(ctx, broken, s, images, BoundOptions{})
	wantError(t, err, "canceled")
}

func TestDecoderIsADistribution(t *testing.T) {
	p := newProcess(diffusion.DefaultSchedule(), 1)
	for _, mean := range []float64{-1.5, -1, 0.1234, 0.999, 40} {
		var total float64
		for b := range 256 {
			total += math.Exp(-p.decoderTerm(uint8(b), mean))
		}
		near(t, "the total probability", total, 1, 1e-9)
	}
	near(t, "the tail's series", logTail(30), math.Log(math.Erfc(30/math.Sqrt2)/2), 1e-7)
}
