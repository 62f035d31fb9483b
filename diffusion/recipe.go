package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/nn"
)

// Budget is how long to train: a number of steps, or a time.
type Budget struct {
	Steps int           `json:"steps,omitempty"`
	Time  time.Duration `json:"nanoseconds,omitempty"`
}

func (b Budget) check() error {
	if b.Time > 0 && b.Steps == 0 {
		return nil
	}
	if b.Time != 0 {
		return errors.New("the budget is a number of steps or a positive time, not both")
	}
	return advice.CheckRange("the number of training steps", b.Steps, 1, math.MaxInt32)
}

// Recipe is all that decides the result of training, apart from the images.
// Start from [DefaultRecipe].
type Recipe struct {
	// Architecture is that of the network that is sized to the data, if Network and UNet are nil.
	// If it is empty, that is an MLP for points, and otherwise a U-Net.
	Architecture Architecture `json:"architecture,omitempty"`
	// Network, if set, is trained in place of a U-Net. It takes the classes, unless Unconditional is set,
	// and the captions if Text, TextEncoder or Embeddings is.
	Network Network `json:"-"`
	// UNet is used as given, but for Dropout and Fourier. If it is nil, one is sized to the
	// images. Unless Unconditional is set, it takes their captions, or else their classes.
	UNet          *nn.UNetConfig `json:"unet"`
	Unconditional bool           `json:"unconditional"`
	// Size is recorded by a run whose images are smaller than the U-Net's sample size, for [Recipe.Suit].
	Size nn.Size `json:"size,omitzero"`
	// Dropout, if set, replaces the U-Net's. Fourier gives it Gaussian Fourier features of time.
	Dropout *float64 `json:"dropout,omitempty"`
	Fourier bool     `json:"fourier,omitempty"`
	// Text is the encoder to train on the captions; if it is nil, one is sized to them.
	// Embeddings names a file for [text.ReadEmbeddings] to use in its place.
	Text       *text.Config `json:"text,omitempty"`
	Embeddings string       `json:"embeddings,omitempty"`
	// TextEncoder, if set, is the folder or Hugging Face id of a CLIP or T5, which reads the captions and is not trained.
	TextEncoder string `json:"text_encoder,omitempty"`
	// From names a checkpoint to fine-tune, which then decides UNet, Text and Schedule.
	From string `json:"from,omitempty"`

	// Codec, if it is nil, is none for pictures, and the [Standard] of other examples.
	Codec Codec `json:"-"`
	// VAE, if set, is the folder or Hugging Face id of an autoencoder, whose [Latent] is then the codec.
	VAE string `json:"vae,omitempty"`

	// Objective, if set, replaces Schedule.
	Objective Objective `json:"-"`
	// Schedule may have an empty Prediction, as that of [DefaultRecipe] has. That stands for the noise if
	// the images are grey and have at most 32×32 pixels. It stands for the image if they are not, or if
	// the budget is under 900 steps, or as many more as a batch below 32 needs. It stands for v if the
	// examples are not pictures, or the terminal SNR is zero.
	Schedule Schedule `json:"schedule"`
	// PlainLoss draws timesteps uniformly and weighs them equally, as Ho et al. do.
	// MinSNR, if positive, draws them uniformly and weighs the image's error by
	// min(SNR, MinSNR). Otherwise training dwells on the noise levels at which shapes form.
	PlainLoss bool    `json:"plain_loss"`
	MinSNR    float64 `json:"min_snr,omitempty"`
	// Flip mirrors half the images, left to right.
	Flip bool `json:"flip,omitempty"`

	Budget Budget `json:"budget"`
	Batch  int    `json:"batch"`
	Seed   uint64 `json:"seed"`
	// MicroBatch is the most images on the device at once; 0 to suit the device. A larger
	// batch adds up the gradients of its parts, which changes the result only by rounding.
	MicroBatch int `json:"micro_batch,omitempty"`

	// The learning rate rises to LearningRate over WarmUp steps, and falls to zero
	// over the last fraction Decay of the budget. 0 picks a rate to suit the model and batch.
	LearningRate float64  `json:"learning_rate"`
	WarmUp       int      `json:"warm_up"`
	Decay        float64  `json:"decay"`
	Optimiser    nn.AdamW `json:"optimiser"`
	// AverageDecay caps the decay of the weights' moving average, which warms up as
	// (1 + step)/(10 + step) so that a short run's average is not its random start.
	AverageDecay float64 `json:"average_decay"`
	// LabelDropout is the share of images shown without their class or caption, to allow guidance.
	LabelDropout float64 `json:"label_dropout"`
}

// DefaultRecipe returns settings tuned for good MNIST-scale pictures in little time.
func DefaultRecipe() Recipe {
	optimiser := nn.DefaultAdamW()
	optimiser.Beta1, optimiser.Beta2 = 0.8, 0.95
	schedule := DefaultSchedule()
	schedule.Prediction = "" // to suit the images
	return Recipe{
		Schedule: schedule, Budget: Budget{Steps: 3000}, Batch: 64,
		WarmUp: 30, Decay: 0.5, Optimiser: optimiser, AverageDecay: 0.9999, LabelDropout: 0.1,
	}
}

// Check says why the recipe cannot work on any images, if it cannot.
func (r Recipe) Check() error {
	switch r = r.folded(); {
	case r.Network != nil && r.UNet != nil:
		return errors.New("the recipe has both a Network and a UNet: leave one out")
	case r.UNet != nil && r.UNet.ClassEmbeddings > 0 && r.Unconditional:
		return errors.New("the model has num_class_embeds, so it cannot be trained unconditionally: remove that key")
	case r.Embeddings != "" && r.Unconditional:
		return errors.New("an unconditional model takes no embeddings: leave one of the two out")
	case r.TextEncoder != "" && r.Unconditional:
		return errors.New("an unconditional model takes no text encoder: leave one of the two out")
	case r.TextEncoder != "" && r.Embeddings != "":
		return errors.New("a text encoder and a file of embeddings are two ways to read captions: choose one")
	case r.Objective != nil && r.Schedule.Variance == LearntVariance:
		return errors.New("learnt variances belong to the diffusion objective: leave them out")
	case r.PlainLoss && r.MinSNR != 0:
		return errors.New("the plain loss and min-SNR are two weightings: choose one")
	case r.Dropout != nil && !(*r.Dropout >= 0 && *r.Dropout < 1):
		return fmt.Errorf("the dropout must be at least 0 and below 1, not %g", *r.Dropout)
	}
	r.Schedule.Prediction = cmp.Or(r.Schedule.Prediction, PredictVelocity) // It stands in for one that is yet to be chosen.
	process := r.Objective
	if process == nil {
		process = r.Schedule
	}
	return cmp.Or(
		r.Budget.check(), checkObjective(process), r.Optimiser.Check(),
		advice.CheckChoice("the architecture", r.Architecture, UNet, DiT, MLP, ""),
		advice.CheckRange("min-SNR's limit", r.MinSNR, 0, 1e12),
		advice.CheckRange("the batch", r.Batch, 1, math.MaxInt32),
		advice.CheckRange("the micro-batch", r.MicroBatch, 0, math.MaxInt32),
		advice.CheckRange("the learning rate", r.LearningRate, 0, 1e12),
		advice.CheckRange("the warm-up", r.WarmUp, 0, math.MaxInt32),
		advice.CheckRange("the share of the budget for decay", r.Decay, 0, 1),
		advice.CheckRange("the average's decay", r.AverageDecay, 0, 1),
		advice.CheckRange("the label dropout", r.LabelDropout, 0, 1))
}

// folded returns the recipe with a U-Net in UNet and a schedule in Schedule, wherever the caller put them.
func (r Recipe) folded() Recipe {
	if c, ok := r.Network.(nn.UNetConfig); ok {
		r.Network, r.UNet = nil, &c
	}
	if s, ok := r.Objective.(Schedule); ok {
		r.Objective, r.Schedule = nil, s
	}
	return r
}

// Same reports whether a run that began with one recipe can go on with the other.
func (r Recipe) Same(other Recipe) bool {
	fixed := func(r Recipe) Recipe {
		if r = r.folded(); r.UNet != nil {
			r.UNet, r.Dropout, r.Fourier = new(r.adjusted(*r.UNet)), nil, false
		}
		if r.UNet != nil {
			r.Architecture = cmp.Or(r.Architecture, UNet)
		}
		r.MicroBatch = 0
		for _, place := range []*string{&r.Embeddings, &r.TextEncoder, &r.VAE} {
			if *place != "" {
				*place = "anywhere"
			}
		}
		return r
	}
	return reflect.DeepEqual(fixed(r), fixed(other))
}

// suitedRate is the tuned rate, lowered for wider networks, noisier gradients and fine-tuning.
func (r Recipe) suitedRate(m *Model) float64 {
	rate := 1e-3
	switch c := m.network().(type) {
	case nn.UNetConfig:
		rate *= min(1, 64/float64(slices.Max(c.Widths)))
	case nn.DiTConfig:
		rate *= min(1, 128/float64(c.Width()))
	case nn.MLPConfig:
		rate *= 2 * min(1, 128/float64(c.Width))
	}
	rate *= min(1, math.Sqrt(float64(r.Batch)/64))
	if r.From != "" {
		rate /= 4
	}
	return rate
}

// learningRate is that of a step so many into its budget, of which the fraction spent is gone.
func (r Recipe) learningRate(step int, spent float64) float64 {
	rate := r.LearningRate * min(1, float64(step+1)/float64(r.WarmUp+1))
	if left := 1 - spent; left < r.Decay {
		rate *= max(left, 0) / r.Decay
	}
	return rate
}

func (r Recipe) averageDecay(step int) float64 {
	return min(r.AverageDecay, float64(1+step)/float64(10+step))
}
