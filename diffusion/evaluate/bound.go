package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
)

// Denoiser is a model, as the bound sees it. [diffusion.Denoiser] is one.
type Denoiser interface {
	Batch() int
	Denoise(images []float32, queries []diffusion.Query) error
}

// extender is a Denoiser that may work on a larger canvas than its images. The cost of
// the whole canvas is then a bound on that of the image, which is a part of it.
type extender interface {
	Extend(*datasets.Images) (*datasets.Images, error)
}

// Estimate is a mean over images. The standard error of one image is NaN.
type Estimate struct {
	Mean          float64 `json:"bits_per_dimension"`
	StandardError float64 `json:"standard_error"`
}

func estimate(values []float64) Estimate {
	mean, sd := stat.MeanStdDev(values, nil)
	return Estimate{mean, stat.StdErr(sd, float64(len(values)))}
}

// Bound is an upper bound on the negative log-likelihood, in bits per dimension.
type Bound struct {
	Total          Estimate `json:"total"`
	Prior          Estimate `json:"prior"`          // from the noisiest image to pure noise
	Steps          Estimate `json:"steps"`          // from each true reverse step to the model's
	Reconstruction Estimate `json:"reconstruction"` // of the bytes, given the least noisy image
	// Loose says that the bound is no measure of the samples, since the network predicts the image.
	// It then smooths the finest detail, which the eye ignores and on which most of the bits are spent.
	Loose bool `json:"-"`
}

// DefaultTimesteps is enough that the images, and not the timesteps, cause most of the error.
const DefaultTimesteps = 15

// BoundOptions adjusts [VariationalBound].
type BoundOptions struct {
	// Timesteps is how many of the steps' terms to draw for each image; 0 for
	// [DefaultTimesteps]. If that covers the schedule, each is taken once.
	Timesteps int
	Seed      uint64
	// Progress, if set, is told how many passes of single images are done.
	Progress func(done, total int)
}

// VariationalBound estimates, without bias, the bound of Ho et al. (2020), equation 5.
// A conditional model is told each image's class or caption, so the bound is then conditional too.
func VariationalBound(ctx context.Context, d Denoiser, schedule diffusion.Schedule, images *datasets.Images, o BoundOptions) (Bound, error) {
	if err := cmp.Or(schedule.Check(), images.Check(), advice.CheckRange("the number of timesteps", o.Timesteps, 0, math.MaxInt32)); err != nil {
		return Bound{}, err
	}
	dimensions := images.ImageSize()
	if e, ok := d.(extender); ok {
		var err error
		if images, err = e.Extend(images); err != nil {
			return Bound{}, err
		}
	}
	t := newTally(schedule, images, o, d.Batch())
	total := images.Count * (t.draws + 1)
	for first := 0; first < total; first += d.Batch() {
		n := min(d.Batch(), total-first)
		if err := ctx.Err(); err != nil {
			return Bound{}, err
		}
		if err := t.take(d, first, n); err != nil {
			return Bound{}, err
		}
		report(o.Progress, first+n, total)
	}
	sums := make([]float64, images.Count)
	for _, term := range [][]float64{t.prior, t.steps, t.reconstruction} {
		floats.Scale(float64(images.ImageSize())/float64(dimensions)/math.Ln2, term)
		floats.Add(sums, term)
	}
	return Bound{
		Total: estimate(sums), Prior: estimate(t.prior), Steps: estimate(t.steps), Reconstruction: estimate(t.reconstruction),
		Loose: schedule.Prediction == diffusion.PredictImage,
	}, nil
}

// tally adds up the terms of each image, in nats per dimension. Image i takes the
// passes from i·(draws + 1) on: one for its reconstruction, and then its draws.
type tally struct {
	*process
	images *datasets.Images
	seed   uint64

	prior, steps, reconstruction []float64

	// For a batch.
	pixels         []uint8
	x              []float32
	queries        []diffusion.Query
	weights, terms []float64 // of the steps
}

func newTally(schedule diffusion.Schedule, images *datasets.Images, o BoundOptions, batch int) *tally {
	n, values := images.Count, batch*images.ImageSize()
	return &tally{
		process: newProcess(schedule, cmp.Or(o.Timesteps, DefaultTimesteps)), images: images, seed: o.Seed,
		prior: make([]float64, n), steps: make([]float64, n), reconstruction: make([]float64, n),
		pixels: make([]uint8, values), x: make([]float32, values), queries: make([]diffusion.Query, batch),
		weights: make([]float64, batch), terms: make([]float64, batch),
	}
}

// take makes n passes.
func (t *tally) take(d Denoiser, first, n int) error {
	size := t.images.ImageSize()
	image := func(row int) int { return (first + row) / (t.draws + 1) }
	if err := parallel.Try(n, func(row int) error { return t.prepare(row, image(row), (first+row)%(t.draws+1)) }); err != nil {
		return err
	}
	if err := d.Denoise(t.x[:n*size], t.queries[:n]); err != nil {
		return err
	}
	if err := parallel.Try(n, func(row int) error { return t.measure(row, image(row)) }); err != nil {
		return err
	}
	for row, term := range t.terms[:n] {
		t.steps[image(row)] += term
	}
	return nil
}

// measure finds the terms of a row of the batch, once it is denoised.
func (t *tally) measure(row, image int) error {
	size, timestep := t.images.ImageSize(), t.queries[row].Timestep
	pixels, predicted := t.pixels[row*size:][:size], t.x[row*size:][:size]
	squaredError := meanOver(pixels, func(i int, x float64) float64 { return square(x - float64(predicted[i])) })
	switch {
	case numeric.NotFinite(squaredError):
		return fmt.Errorf("the model's output at timestep %d is not finite: its weights or schedule are unusable", timestep)
	case timestep > 0:
		t.terms[row] = t.weights[row] * squaredError
	default:
		t.terms[row] = t.mismatch
		t.prior[image] = meanOver(pixels, func(_ int, x float64) float64 { return t.priorTerm(x) })
		t.reconstruction[image] = meanOver(pixels, func(i int, _ float64) float64 { return t.decoderTerm(pixels[i], float64(predicted[i])) })
	}
	return nil
}

// prepare fills a row of the batch with a noisy image.
func (t *tally) prepare(row, image, pass int) error {
	size, q := t.images.ImageSize(), diffusion.Query{Class: diffusion.NoClass}
	pixels, x := t.pixels[row*size:][:size], t.x[row*size:][:size]
	stream := philox.Stream{Seed: t.seed, Purpose: philox.BoundTimesteps, Item: uint32(image), Step: uint32(pass)}
	if pass > 0 {
		q.Timestep, t.weights[row] = t.draw(pass-1, philox.Uniform(stream.Block(0)[0]))
	}
	if t.images.Labels != nil {
		q.Class = t.images.Labels[image]
	}
	if t.images.Captions != nil {
		q.Prompt = t.images.Captions[image]
	}
	t.queries[row], stream.Purpose = q, philox.BoundNoise
	stream.Normals(x)
	err := t.images.Read(pixels, image)
	signal, noise := float32(math.Sqrt(t.alphaBars[q.Timestep])), float32(math.Sqrt(1-t.alphaBars[q.Timestep]))
	for i, b := range pixels {
		x[i] = signal*level(b) + noise*x[i]
	}
	return err
}

func meanOver(pixels []uint8, term func(i int, x float64) float64) (mean float64) {
	for i, b := range pixels {
		mean += term(i, float64(level(b)))
	}
	return mean / float64(len(pixels))
}

func square(x float64) float64 { return x * x }
