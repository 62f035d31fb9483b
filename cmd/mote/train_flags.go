package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/builtin"
)

// trainData is the flags that choose the images.
type trainData struct {
	Data          string `placeholder:"SOURCE" help:"A folder of pictures, mnist, fashion-mnist, cifar10, CIFAR or IDX files, or a uint8 .npy (default: 10,000 built-in digits)."`
	Labels        string `placeholder:"FILE" help:"A class for each image: .npy, IDX, a table, or - for standard input."`
	Size          string `placeholder:"N|WxH" help:"Resize and crop the images to this (default: the model's; else their own if small and alike; else at most 64)."`
	Channels      *int   `placeholder:"1|3" enum:"1,3" help:"Make the images grey or colour (default: grey only if all are)."`
	CaptionColumn string `placeholder:"NAME" help:"The column of metadata.csv or metadata.jsonl that holds the captions (default: text)."`
	NoCaptions    bool   `help:"Ignore the captions, and so learn any classes."`
	Bits          *int   `placeholder:"8..16" help:"Least depth of the levels in 16-bit pictures (default: the least of 8, 10, 12, 14 and 16 that holds them all)."`
	KeepAll       bool   `help:"Hold no images out of training."`
	Flip          bool   `help:"Mirror half the images, left to right."`
}

// source applies the flags to a run's source, with paths that work from any folder.
func (d *trainData) source(ctx context.Context, s diffusion.Source) (_ diffusion.Source, err error) {
	if d.Size != "" {
		size, _ := datasets.ParseSize(d.Size) // it has been checked
		s.Format.Height, s.Format.Width = size.Height, size.Width
	}
	s.Format.Channels, s.CaptionColumn, s.KeepAll = valueOr(d.Channels, s.Format.Channels), cmp.Or(d.CaptionColumn, s.CaptionColumn), s.KeepAll || d.KeepAll
	s.NoCaptions, s.Bits = s.NoCaptions || d.NoCaptions, valueOr(d.Bits, s.Bits)
	if d.Data != "" {
		s.Data, err = imageset.Absolute(ctx, d.Data)
	}
	if d.Labels == "-" { // standard input
		s.Labels = d.Labels
	} else if err == nil && d.Labels != "" {
		s.Labels, err = filepath.Abs(d.Labels)
	}
	return s, err
}

func openTrainingSet(ctx context.Context, g *globals, source diffusion.Source, run *diffusion.Run) (*imageset.Set, error) {
	options, err := run.Recipe().Suit(source.Options())
	if err != nil {
		return nil, err
	}
	published, err := g.ranks.Any(source.Data != "" && !filepath.IsAbs(source.Data))
	if err != nil {
		return nil, err
	}
	if !published {
		return openSet(ctx, g, source.Data, options)
	}
	var set *imageset.Set
	if err = g.inTurns(func() (err error) {
		set, err = openSet(ctx, g, source.Data, options)
		return err
	}); err != nil && set != nil {
		return nil, cmp.Or(err, set.Close())
	}
	return set, err
}

// openSet opens images, and shows its progress and notes.
func openSet(ctx context.Context, g *globals, data string, options imageset.Options) (*imageset.Set, error) {
	var downloading, decoding *progress
	options.Downloading = func(done, total int64) {
		if downloading == nil {
			g.note("Downloading %s", data)
			downloading = g.progress(0)
		}
		downloading.show(float64(done)/float64(total), "", float64(done)/1e6, "MB")
	}
	options.Progress = func(done, total int) {
		if decoding == nil {
			decoding = g.progress(0)
		}
		decoding.show(float64(done)/float64(total), "", float64(done), "images")
	}
	set, err := imageset.Open(ctx, data, options)
	downloading.finish()
	if decoding.finish(); err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		g.note("%s", note)
	}
	return set, nil
}

// checkNotData refuses an output that would replace a file of the set.
func checkNotData(set *imageset.Set, outputs ...string) error {
	if i := slices.IndexFunc(outputs, set.Reads); i >= 0 {
		return usagef("%s is part of the data, and would be replaced: name another file to write", outputs[i])
	}
	return nil
}

// trainModel is the flags that choose the network and its loss.
type trainModel struct {
	Model         string   `placeholder:"CONFIG.json" xor:"model" help:"A diffusers U-Net config (default: sized to the data)."`
	From          string   `placeholder:"CHECKPOINT" xor:"model,schedule,prediction" help:"Fine-tune this checkpoint, or builtin, under its own schedule and prediction."`
	Unconditional bool     `help:"Ignore the labels and captions."`
	Embeddings    string   `placeholder:"FILE" type:"path" help:"A .safetensors file of the captions' CLIP or T5 embeddings (default: train a small text encoder)."`
	Dropout       *float64 `placeholder:"RATE" help:"Dropout in the residual blocks (default: the model's, or none)."`
	Fourier       bool     `help:"Give the network Gaussian Fourier features of time. Only mote loads such a model."`
	Schedule      *string  `placeholder:"NAME" enum:"linear,cosine" xor:"schedule" help:"Noise schedule: linear (the default) or cosine."`
	Prediction    *string  `placeholder:"NAME" enum:"epsilon,v,x0" xor:"prediction" help:"What the network predicts: epsilon (the noise), v, or x0 (the image) (default: epsilon for small grey images; x0 for others, and for a short run)."`
	PlainLoss     bool     `xor:"loss" help:"Weigh all timesteps equally. Slower to good pictures."`
	MinSNR        *float64 `name:"min-snr" placeholder:"5" xor:"loss" help:"Weigh the timesteps by their signal-to-noise ratio, up to this limit."`
}

// adjust applies the flags that were given, apart from --model.
func (m *trainModel) adjust(r diffusion.Recipe) diffusion.Recipe {
	r.Unconditional, r.PlainLoss, r.Fourier = r.Unconditional || m.Unconditional, r.PlainLoss || m.PlainLoss, r.Fourier || m.Fourier
	r.From, r.Embeddings = cmp.Or(m.From, r.From), cmp.Or(m.Embeddings, r.Embeddings)
	if m.From != "" && !builtin.Is(m.From) {
		r.From = kong.ExpandPath(m.From) // so that the run resumes from any folder
	}
	r.Dropout, r.MinSNR = cmp.Or(m.Dropout, r.Dropout), valueOr(m.MinSNR, r.MinSNR)
	if m.Schedule != nil {
		r.Schedule.Betas = map[string]string{"linear": diffusion.LinearBetas, "cosine": diffusion.CosineBetas}[*m.Schedule]
	}
	if m.Prediction != nil {
		r.Schedule.Prediction = map[string]string{"epsilon": diffusion.PredictNoise, "v": diffusion.PredictVelocity, "x0": diffusion.PredictImage}[*m.Prediction]
	}
	return r
}
