package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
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
	return config.Within("the number of training steps", b.Steps, 1, math.MaxInt32)
}

// Recipe is all that decides the result of training, apart from the images.
// Start from [DefaultRecipe].
type Recipe struct {
	// UNet is used exactly as given. If it is nil, one is sized to the images, and has
	// classes if they have labels and Unconditional is not set.
	UNet          *nn.UNetConfig `json:"unet"`
	Unconditional bool           `json:"unconditional"`
	Schedule      Schedule       `json:"schedule"`
	// PlainLoss draws timesteps uniformly and weighs them equally, as Ho et al. do.
	// Otherwise training dwells on the noise levels at which shapes form.
	PlainLoss bool `json:"plain_loss"`

	Budget Budget `json:"budget"`
	Batch  int    `json:"batch"`
	Seed   uint64 `json:"seed"`

	// The learning rate rises to LearningRate over WarmUp steps, and falls to zero
	// over the last fraction Decay of the budget. 0 picks a rate to suit the model and batch.
	LearningRate float64  `json:"learning_rate"`
	WarmUp       int      `json:"warm_up"`
	Decay        float64  `json:"decay"`
	Optimiser    nn.AdamW `json:"optimiser"`
	// AverageDecay caps the decay of the weights' moving average, which warms up as
	// (1 + step)/(10 + step) so that a short run's average is not its random start.
	AverageDecay float64 `json:"average_decay"`
	// LabelDropout is the share of images shown without their class, to allow guidance.
	LabelDropout float64 `json:"label_dropout"`
}

// DefaultRecipe returns settings tuned for good MNIST-scale pictures in little time.
func DefaultRecipe() Recipe {
	optimiser := nn.DefaultAdamW()
	optimiser.Beta1, optimiser.Beta2 = 0.8, 0.95
	return Recipe{
		Schedule: DefaultSchedule(), Budget: Budget{Steps: 3000}, Batch: 64,
		WarmUp: 30, Decay: 0.5, Optimiser: optimiser, AverageDecay: 0.9999, LabelDropout: 0.1,
	}
}

// Check says why the recipe cannot work on any images, if it cannot.
func (r Recipe) Check() error {
	if r.UNet != nil && r.UNet.Dropout > 0 {
		return fmt.Errorf("the model has dropout %g, and mote does not train with dropout: set it to 0", r.UNet.Dropout)
	}
	if r.UNet != nil && r.UNet.ClassEmbeddings > 0 && r.Unconditional {
		return errors.New("the model has num_class_embeds, so it cannot be trained unconditionally: remove that key")
	}
	return cmp.Or(
		r.Budget.check(), r.Schedule.Check(), r.Optimiser.Check(),
		config.OneOf("prediction_type, for training,", r.Schedule.Prediction, PredictNoise),
		config.Within("the batch", r.Batch, 1, math.MaxInt32),
		config.Within("the learning rate", r.LearningRate, 0, 1e12),
		config.Within("the warm-up", r.WarmUp, 0, math.MaxInt32),
		config.Within("the share of the budget for decay", r.Decay, 0, 1),
		config.Within("the average's decay", r.AverageDecay, 0, 1),
		config.Within("the label dropout", r.LabelDropout, 0, 1))
}

// suitedRate is the tuned rate, lowered for wider networks and noisier gradients.
func suitedRate(c nn.UNetConfig, batch int) float64 {
	return 1e-3 * min(1, 64/float64(slices.Max(c.Widths))) * min(1, math.Sqrt(float64(batch)/64))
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

// model returns the model, without weights, that the recipe trains on the images.
func (r Recipe) model(images *datasets.Images) (*Model, error) {
	size, m := nn.Size{Height: images.Height, Width: images.Width}, &Model{Schedule: r.Schedule}
	if r.UNet != nil {
		m.UNet = *r.UNet
	} else if m.UNet = sizedUNet(size, images.Channels); images.Labels != nil && !r.Unconditional {
		m.UNet.ClassEmbeddings = nn.Optional(images.Classes + 1)
	}
	c := &m.UNet
	c.SampleSize = cmp.Or(c.SampleSize, size)
	if rows := int(c.ClassEmbeddings); rows > 0 {
		m.Classes, m.Guidable = images.Classes, rows > images.Classes && r.LabelDropout > 0
	}
	switch {
	case c.InChannels != images.Channels:
		return nil, fmt.Errorf("the model's in_channels is %d, and the images have %d", c.InChannels, images.Channels)
	case c.SampleSize != size:
		return nil, fmt.Errorf("the model's sample_size is %v, and the images are %v: change sample_size", c.SampleSize, size)
	case c.ClassEmbeddings > 0 && images.Labels == nil:
		return nil, errors.New("the model has num_class_embeds, and the images have no labels: give labels, or remove that key")
	}
	return m, m.check()
}

// sizedUNet halves the image down to about 8 pixels a side, as far as its size divides.
func sizedUNet(size nn.Size, channels int) nn.UNetConfig {
	c := nn.DefaultUNetConfig()
	c.SampleSize, c.InChannels, c.OutChannels = size, channels, channels
	c.LayersPerBlock, c.HeadSize, c.Groups, c.MidAttentionGroups, c.TimeScaleShift = 1, 32, 8, 8, nn.ScaleShift
	c.Widths, c.DownBlocks, c.UpBlocks = nil, nil, nil
	for _, width := range []int{32, 64, 64, 128, 128, 128} {
		c.Widths = append(c.Widths, width)
		c.DownBlocks, c.UpBlocks = append(c.DownBlocks, nn.DownBlock), append(c.UpBlocks, nn.UpBlock)
		if size.Height%2 != 0 || size.Width%2 != 0 || size.Height*size.Width <= 8*8 || len(c.Widths) == 6 {
			break
		}
		size = nn.Size{Height: size.Height / 2, Width: size.Width / 2}
	}
	// Attention's cost grows as the square of the pixels.
	c.MidAttention = size.Height*size.Width <= 32*32
	if size.Height*size.Width <= 16*16 {
		c.DownBlocks[len(c.Widths)-1], c.UpBlocks[0] = nn.AttnDownBlock, nn.AttnUpBlock
	}
	return c
}
