package diffusion

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// NoClass is the class of an image that has no label.
const NoClass = -1

// Query is what a model is told about a noisy image.
type Query struct {
	Timestep int
	Class    int    // ignored by a model without classes
	Prompt   string // ignored by a model without cross-attention
}

// Denoiser predicts clean images from noisy ones, in one pass of a model's network,
// whatever that network predicts itself.
type Denoiser struct {
	device    kernels.Device
	model     *Model
	schedule  Schedule
	alphaBars []float64
	batch     int

	plan                                   *nn.Plan
	feeds                                  feeds
	x, timesteps, labels, context, weights *feed
	image                                  nn.Value
}

// NewDenoiser compiles the model for at most batch images at once; 0 to suit the model.
func NewDenoiser(device kernels.Device, m *Model, batch int) (*Denoiser, error) {
	if err := m.checkWhole(); err != nil {
		return nil, err
	}
	schedule, discrete := m.Process().(Schedule)
	if !discrete {
		return nil, errors.New("a Denoiser takes whole timesteps, and this model's are continuous")
	}
	if m.Given != nil {
		return nil, errors.New("a Denoiser takes no given examples, and this model needs them")
	}
	g, batch := nn.NewGraph(), cmp.Or(batch, defaultBatch(device, m))
	d := &Denoiser{device: device, model: m, schedule: schedule, alphaBars: schedule.AlphaBars(), batch: batch}
	d.x, d.timesteps = d.feeds.input(g, "x", m.batchShape(batch)...), d.feeds.input(g, "timesteps", batch)
	d.weights = d.feeds.input(g, "weights", batch, 2)
	in := nn.Conditions{Timesteps: d.timesteps.Value}
	d.labels, in.Labels = d.feeds.labels(g, m, batch)
	if m.contextWidth() > 0 {
		if m.Text == nil {
			return nil, errors.New("this model reads text, and has no encoder: give embeddings of the captions")
		}
		d.context = d.feeds.input(g, "context", batch, m.Text.Tokens, m.Text.Width)
		in.Context = d.context.Value
	}
	output, _ := m.predict(g, d.x.Value, in)
	d.image = mix(g, m.clip(), d.weights, d.x.Value, output)
	var err error
	if d.plan, err = nn.Compile(device, g, m.Weights, d.image); err != nil {
		return nil, explainSize(err, "denoise", batch, 4*m.Weights.Count())
	}
	d.feeds.allocate()
	return d, nil
}

// Batch returns the most images that Denoise takes.
func (d *Denoiser) Batch() int { return d.batch }

// Extend returns images at the size that Denoise takes, which is the U-Net's. If the model
// has a smaller Size, they get the margin that they have in training.
func (d *Denoiser) Extend(images *datasets.Images) (*datasets.Images, error) {
	f := d.model.frame()
	if !f.hasMargin() || (nn.Size{Height: images.Height, Width: images.Width}) != f.image {
		return images, nil
	}
	all := make([]int, images.Count)
	for i := range all {
		all[i] = i
	}
	canvases, err := images.Subset(all)
	if err != nil {
		return nil, err
	}
	canvases.Height, canvases.Width, canvases.Pixels = f.canvas.Height, f.canvas.Width, extended(f, canvases.Pixels, images.Channels)
	return canvases, nil
}

// Denoise replaces an image for each query, channels last, with the prediction of the
// clean one. That is clipped if the model's schedule says so.
func (d *Denoiser) Denoise(images []float32, queries []Query) error {
	if size := d.x.Len() / d.batch; len(queries) > d.batch || len(images) != len(queries)*size {
		return fmt.Errorf("the denoiser takes up to %d images of %d values, not %d values for %d queries", d.batch, size, len(images), len(queries))
	}
	for i, q := range queries {
		if err := d.ask(i, q); err != nil {
			return err
		}
	}
	if err := d.encode(queries); err != nil {
		return err
	}
	copy(d.x.values, images)
	if err := d.feeds.send(d.plan); err != nil {
		return err
	}
	err := d.plan.Compute(d.image, d.x.values)
	copy(images, d.x.values)
	return err
}

func (d *Denoiser) ask(i int, q Query) error {
	m := d.model
	if err := advice.CheckRange("the timestep", q.Timestep, 0, len(d.alphaBars)-1); err != nil {
		return err
	}
	switch {
	case m.Classes == 0:
	case q.Class == NoClass && m.Guidable:
		q.Class = m.Classes
	case q.Class == NoClass:
		return errors.New("the model needs the class of each image, and these have no labels: give labels")
	case q.Class < 0 || q.Class >= m.Classes:
		return fmt.Errorf("this model has no class %d: its classes are 0 to %d", q.Class, m.Classes-1)
	}
	fromX, fromOutput := d.schedule.level(q.Timestep, d.alphaBars[q.Timestep]).imageWeights()
	d.timesteps.values[i], d.labels.values[i] = float32(q.Timestep), float32(q.Class)
	copy(d.weights.row(i, d.batch), []float32{float32(fromX), float32(fromOutput)})
	return nil
}

// encode fills the context, once for each run of equal prompts.
func (d *Denoiser) encode(queries []Query) error {
	if d.context == nil {
		return nil
	}
	var prompts []string
	which := make([]int, len(queries))
	for i, q := range queries {
		if i == 0 || q.Prompt != queries[i-1].Prompt {
			prompts = append(prompts, q.Prompt)
		}
		which[i] = len(prompts) - 1
	}
	features, err := d.model.Text.Encode(d.device, prompts...)
	if err != nil {
		return err
	}
	for i, prompt := range which {
		copy(d.context.row(i, d.batch), features[prompt])
	}
	return nil
}

// Close frees the denoiser's device memory.
func (d *Denoiser) Close() { d.plan.Close() }
