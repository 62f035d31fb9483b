package diffusion

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/drawing"
	"github.com/mote/mote/nn"
)

// suited returns the recipe with the codec, the architecture and the settings of the objective that it left to the data.
func (r Recipe) suited(p preparation, data *datasets.Examples) (_ Recipe, err error) {
	if r.Flip && len(data.Shape) == 1 {
		return r, errors.New("points have no left and right to mirror: leave the flips out")
	}
	if latent, isLatent := r.Codec.(Latent); isLatent || r.VAE != "" {
		if !data.Pictures || !isLatent && r.Codec != nil {
			return r, errors.New("a VAE takes only pictures, and no other codec: leave it out")
		}
		if r.Codec, err = latent.located(p.ctx, r.VAE, p.hubOptions()); err != nil {
			return r, err
		}
	}
	if r.Codec == nil && !data.Pictures {
		if r.Codec, err = Standardise(data); err != nil {
			return r, err
		}
	}
	r.Schedule.Prediction = cmp.Or(r.Schedule.Prediction, r.suitedPrediction(data))
	code, err := (&Model{Codec: r.Codec}).codec().Shape(data.Shape)
	if err != nil {
		return r, err
	}
	if r.Network == nil && r.UNet == nil {
		r.Architecture = cmp.Or(r.Architecture, suitedArchitecture(code))
	}
	if r.Codec == nil {
		return r, nil
	}
	r.Schedule.Clip = false
	if e, ok := r.Objective.(EDM); ok {
		e.SigmaData = cmp.Or(e.SigmaData, 1)
		r.Objective = e.filled()
	}
	return r, nil
}

// model returns the model, without weights, that the recipe trains on the data.
func (r Recipe) model(p preparation, data *datasets.Examples) (m *Model, err error) {
	m = &Model{
		Objective: r.Objective, Schedule: r.Schedule, Codec: r.Codec,
		Example: data.Shape, Floats: !data.Pictures, Names: data.Names, Form: data.Form, Bits: data.Bits,
	}
	if m.Given, err = givenOf(data); err != nil {
		return nil, err
	}
	if m.Text, err = r.encoder(p, data); err != nil {
		return nil, err
	}
	rows := 0 // of the class embedding
	if data.Labels != nil && !r.Unconditional && m.Text == nil {
		rows = data.Classes + 1
	}
	if m.Network, err = r.network(m, rows); err != nil {
		return nil, err
	}
	if own, builtIn := classRows(m.Network); builtIn {
		rows = own
	}
	if c, ok := m.unet(); ok {
		m.Network, m.UNet = nil, c
	}
	if f := m.frame(); f.hasMargin() {
		m.Size = f.image
	}
	m.Guidable = m.Text != nil && r.LabelDropout > 0
	if rows > 0 {
		if data.Labels == nil {
			return nil, errors.New("the model has num_class_embeds, and the images have no labels: give labels, or remove that key")
		}
		m.Classes, m.ClassNames, m.Guidable = data.Classes, data.ClassNames, rows > data.Classes && r.LabelDropout > 0
	}
	if m.Classes > 0 && m.Floats {
		m.ClassCounts = make([]int, m.Classes)
		for _, class := range data.Labels {
			m.ClassCounts[class]++
		}
	}
	if m.Guidable && !m.Floats { // Guidance distorts a law, which is what floats are drawn for.
		m.Guidance = DefaultGuidance
	}
	if m.Network == nil && m.Codec == nil && m.Given == nil && len(m.Example) == 3 && m.UNet.InChannels == data.Shape[0] {
		m.Example = nil
	}
	return m, m.check()
}

func (r Recipe) adjusted(c nn.UNetConfig) nn.UNetConfig {
	if r.Dropout != nil {
		c.Dropout = *r.Dropout
	}
	if r.Fourier {
		c.TimeFeatures = nn.FourierTime
	}
	return c
}

// encoder returns the model's text encoder, or nil if it is to read no captions.
func (r Recipe) encoder(p preparation, images *datasets.Examples) (e *text.Encoder, err error) {
	width := 0
	if r.UNet != nil {
		width = int(r.UNet.ContextWidth)
	}
	other := r.Network != nil || r.UNet == nil && r.Architecture != UNet
	var like text.Config
	if r.Text != nil {
		like = *r.Text
	}
	frozen := r.TextEncoder != "" || like.Frozen.Name != ""
	switch wanted := width > 0 || r.Embeddings != "" || frozen || r.Network != nil && r.Text != nil; {
	case wanted && r.UNet != nil && width == 0:
		return nil, errors.New("the model has no cross-attention, so it cannot read embeddings or a text encoder: use a UNet2DConditionModel, or leave them out")
	case wanted && r.Unconditional:
		return nil, errors.New("the model has cross-attention, so it cannot be trained unconditionally: use a UNet2DModel")
	case wanted && images.Captions == nil:
		return nil, errors.New("the model reads captions, and the images have none: " +
			"put a metadata.csv or metadata.jsonl beside them, or 1.txt beside 1.png")
	case !wanted && (r.UNet != nil || other || r.Unconditional || images.Captions == nil):
		return nil, nil //nolint:nilnil // a model need not have an encoder
	case frozen:
		e, err = text.NewFrozen(p.ctx, r.TextEncoder, p.hubOptions(), like, images.Captions)
	case r.Embeddings != "":
		e, err = text.ReadEmbeddings(r.Embeddings)
	case r.Text != nil:
		e, err = text.New(*r.Text)
	default:
		e, err = text.New(text.NewConfig(images.Captions, width))
	}
	if err != nil {
		return nil, err
	}
	e.ChooseExamples(images.Captions)
	return e, r.checkCaptions(e, images)
}

// checkCaptions finds a caption that a file of embeddings lacks.
func (r Recipe) checkCaptions(e *text.Encoder, images *datasets.Examples) error {
	if e == nil || e.Learnt() || e.IsFrozen() {
		return nil
	}
	for _, caption := range images.Captions {
		if err := e.Check(caption); err != nil {
			return fmt.Errorf("%s: %w", r.Embeddings, err)
		}
	}
	return nil
}

// Suit returns options that open images in the form that the recipe's model takes, as far
// as they do not say otherwise.
func (r Recipe) Suit(options imageset.Options) (imageset.Options, error) {
	var want datasets.Format
	dit, isDiT := r.Network.(nn.DiTConfig)
	latent, isLatent := r.Codec.(Latent)
	switch r = r.folded(); {
	case r.VAE != "" && !isLatent && r.From == "": // The network's size says nothing until the VAE is opened.
		const colours = 3
		options.Format.Channels = cmp.Or(options.Format.Channels, colours)
		return options, nil
	case r.UNet != nil:
		size := cmp.Or(r.Size, r.UNet.SampleSize)
		want = datasets.Format{Height: size.Height, Width: size.Width, Channels: r.UNet.OutChannels}
		if r.Schedule.Variance == LearntVariance {
			want.Channels /= 2
		}
	case isDiT:
		size := cmp.Or(r.Size, dit.SampleSize)
		want = datasets.Format{Height: size.Height, Width: size.Width}
	case r.From != "":
		base, err := r.own().Load(r.From)
		if err != nil {
			return options, err
		}
		s := base.Shape(1)
		want = datasets.Format{Height: s.Height, Width: s.Width, Channels: s.Channels}
	case !isLatent:
		return options, nil
	}
	if isLatent && (r.UNet != nil || isDiT || r.From == "") {
		want = datasets.Format{Height: want.Height * latent.Factor, Width: want.Width * latent.Factor, Channels: latent.PictureChannels}
	}
	if !drawing.Possible(want.Channels) {
		want.Channels = 0
	}
	if options.Preferred = want; r.From != "" || isLatent {
		options.Format.Channels = cmp.Or(options.Format.Channels, want.Channels)
	}
	return options, nil
}
