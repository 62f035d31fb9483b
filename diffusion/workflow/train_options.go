package workflow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/nn"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/session"
)

// TrainJob is `mote train`: see docs/training.md. The options that a resumed run is not given stay as they were.
type TrainJob struct {
	session.Session
	// Ranks, if set, share the work, and only rank 0 writes files. LocalRank is this one's place among those of its machine.
	Ranks     *ranks.Group
	LocalRank int

	Seed *uint64
	DataOptions
	Array arrays.Options // for points, series and fields
	ModelOptions
	RunOptions
	// Started, if set, is called before the first step. From then on, an end of the context saves a checkpoint.
	Started func()
}

// DataOptions choose the images: see docs/data.md.
type DataOptions struct {
	Data          string // The built-in digits if it is empty.
	Given         string // A source that is paired with Data.
	Labels        string
	Size          string // "32" or "48x32"
	Channels      *int
	CaptionColumn string
	NoCaptions    bool
	Bits          *int
	KeepAll       bool
	Flip          bool
}

// ModelOptions choose the network and its loss. See [diffusion.Recipe].
type ModelOptions struct {
	Recipe        string  // A file for [diffusion.LoadRecipe], which the other options override.
	Objective     *string // "diffusion", "flow" or "edm"
	Network       *diffusion.Architecture
	Model         string // The config of a U-Net, a DiT or an MLP.
	From          string // A checkpoint to fine-tune.
	Unconditional bool
	Embeddings    string
	TextEncoder   string // The folder or Hugging Face id of a frozen CLIP or T5.
	VAE           string // The folder or id of an autoencoder, in whose latent space to train.
	Dropout       *float64
	Fourier       bool
	Schedule      *string // "linear", "cosine" or "sigmoid"
	ZeroSNR       bool
	Prediction    *string // "epsilon", "v" or "x0"
	LearnVariance bool
	PlainLoss     bool
	MinSNR        *float64
}

// RunOptions say where to train, and for how long.
type RunOptions struct {
	Out          string
	Steps        *int
	Time         *time.Duration
	Batch        *int
	MicroBatch   *int
	Resume       bool
	LearningRate *float64
	SaveEvery    *time.Duration
	KeepBest     bool
	KeepEvery    *int
	Plot         string
}

var (
	schedules   = map[string]string{"linear": diffusion.LinearBetas, "cosine": diffusion.CosineBetas, "sigmoid": diffusion.SigmoidBetas}
	objectives  = map[string]diffusion.Objective{"diffusion": nil, "flow": diffusion.Flow{}, "edm": diffusion.EDM{}}
	predictions = map[string]string{"epsilon": diffusion.PredictNoise, "v": diffusion.PredictVelocity, "x0": diffusion.PredictImage}
)

// check refuses what is wrong in the options alone.
func (o TrainJob) check() error {
	if o.Out == "" {
		return advice.Usagef("%v must name the run's folder", option("Out"))
	}
	recipe := o.adjust(diffusion.DefaultRecipe())
	recipe.Budget = cmp.Or(o.budget(), recipe.Budget)
	recipe.LearningRate = optional.Or(o.LearningRate, 0)
	recipe.MicroBatch = optional.Or(o.MicroBatch, 0)
	_, sizeErr := datasets.ParseSize(o.Size)
	return cmp.Or(
		o.checkObjective(recipe),
		advice.Positive("Steps", o.Steps), advice.Positive("Time", o.Time),
		advice.Positive("Batch", o.Batch), advice.Positive("MicroBatch", o.MicroBatch),
		advice.Positive("LearningRate", o.LearningRate), advice.Positive("MinSNR", o.MinSNR),
		advice.Positive("SaveEvery", o.SaveEvery), advice.Positive("KeepEvery", o.KeepEvery),
		advice.OneOf("Layout", o.Array.Layout, arrays.Layouts...),
		advice.Within("Bits", optional.Or(o.Bits, 16), 8, 16),
		advice.OneOf("Schedule", optional.Or(o.Schedule, ""), "linear", "cosine", "sigmoid"),
		advice.OneOf("Objective", optional.Or(o.Objective, ""), "diffusion", "flow", "edm"),
		advice.OneOf("Prediction", optional.Or(o.Prediction, ""), "epsilon", "v", "x0"),
		outputs.Check("", o.Plot, o.Data, o.Given), advice.Usage(sizeErr), advice.Usage(recipe.Check()))
}

func (o RunOptions) budget() diffusion.Budget {
	return diffusion.Budget{Steps: optional.Or(o.Steps, 0), Time: optional.Or(o.Time, 0)}
}

// source applies the options to a run's source, with paths that work from any folder.
func (o TrainJob) source(ctx context.Context, s diffusion.Source) (_ diffusion.Source, err error) {
	size, err := datasets.ParseSize(o.Size)
	if err != nil {
		return s, err
	}
	size.Channels = optional.Or(o.Channels, 0)
	s.Format = size.Or(s.Format)
	s.CaptionColumn = cmp.Or(o.CaptionColumn, s.CaptionColumn)
	s.KeepAll = s.KeepAll || o.KeepAll
	s.NoCaptions = s.NoCaptions || o.NoCaptions
	s.Bits = optional.Or(o.Bits, s.Bits)
	s.Array = o.Array.Or(s.Array)
	if o.Data != "" {
		if s.Data, err = imageset.Absolute(ctx, o.Data); err != nil {
			return s, err
		}
	}
	if o.Given != "" {
		if s.Given, err = imageset.Absolute(ctx, o.Given); err != nil {
			return s, err
		}
	}
	switch o.Labels {
	case "":
	case "-": // This is standard input.
		s.Labels = o.Labels
	default:
		s.Labels, err = disk.Abs(o.Labels)
	}
	return s, err
}

// baseRecipe returns the one that the options adjust, and the checksum of its file if it has one.
func (o TrainJob) baseRecipe() (r diffusion.Recipe, checksum string, err error) {
	if o.Recipe == "" {
		return diffusion.DefaultRecipe(), "", nil
	}
	if r, err = diffusion.LoadRecipe(o.Recipe); err != nil {
		return r, "", err
	}
	content, err := json.Marshal(r)
	if o.Model != "" || o.Network != nil || o.From != "" {
		r.Network, r.UNet, r.Architecture = nil, nil, ""
	}
	if o.PlainLoss || o.MinSNR != nil {
		r.PlainLoss, r.MinSNR = false, 0
	}
	return r, fmt.Sprintf("%x", sha256.Sum256(content)), cmp.Or(err, o.checkObjective(o.adjust(r)))
}

func (o TrainJob) checkObjective(r diffusion.Recipe) error {
	if r.Objective != nil && (o.Schedule != nil || o.Prediction != nil || o.ZeroSNR) {
		return advice.Usagef("%v, %v and %v belong to the diffusion objective: leave them out", option("Schedule"), option("Prediction"), option("ZeroSNR"))
	}
	return nil
}

// recipe applies the options that a resumed run cannot change.
func (o TrainJob) recipe(r diffusion.Recipe) (_ diffusion.Recipe, err error) {
	r = o.adjust(r)
	if !isBuiltin(o.From) { // The run must resume from any folder.
		if r.From, err = filepath.Abs(o.From); err != nil {
			return r, err
		}
	}
	if o.Model == "" {
		return r, nil
	}
	network, err := diffusion.ReadConfig(o.Model)
	config, isUNet := network.(nn.UNetConfig)
	if !isUNet {
		if r.Network == nil || r.Dropout == nil { // A run's own config has the dropout in it.
			r.Network = network
		}
		return r, err
	}
	if r.UNet != nil {
		config.SampleSize = cmp.Or(config.SampleSize, r.UNet.SampleSize)
	}
	r.UNet = &config
	return r, err
}

// adjust is the part of recipe that reads no file.
func (o TrainJob) adjust(r diffusion.Recipe) diffusion.Recipe {
	r.Architecture = optional.Or(o.Network, r.Architecture)
	r.Batch = optional.Or(o.Batch, r.Batch)
	r.Seed = optional.Or(o.Seed, r.Seed)
	r.Flip = r.Flip || o.Flip
	r.Unconditional = r.Unconditional || o.Unconditional
	r.PlainLoss = r.PlainLoss || o.PlainLoss
	r.Fourier = r.Fourier || o.Fourier
	r.From = cmp.Or(o.From, r.From)
	r.Embeddings = cmp.Or(o.Embeddings, r.Embeddings)
	r.TextEncoder = cmp.Or(o.TextEncoder, r.TextEncoder)
	r.VAE = cmp.Or(o.VAE, r.VAE)
	r.Dropout = cmp.Or(o.Dropout, r.Dropout)
	r.MinSNR = optional.Or(o.MinSNR, r.MinSNR)
	// A run that has this objective already keeps its settings.
	if o.Objective != nil && reflect.TypeOf(objectives[*o.Objective]) != reflect.TypeOf(r.Objective) {
		r.Objective = objectives[*o.Objective]
	}
	r.Schedule.ZeroTerminalSNR = r.Schedule.ZeroTerminalSNR || o.ZeroSNR
	if o.LearnVariance {
		r.Schedule.Variance = diffusion.LearntVariance
	}
	r.Schedule.Betas = cmp.Or(schedules[optional.Or(o.Schedule, "")], r.Schedule.Betas)
	r.Schedule.Prediction = cmp.Or(predictions[optional.Or(o.Prediction, "")], r.Schedule.Prediction)
	return r
}
