package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/workflow"
	"github.com/mote/mote/internal/phrase"
)

// defaultRun is where mote train writes, unless told otherwise.
const defaultRun = "mote-run"

type trainCommand struct {
	trainData  `embed:"" group:"Data"`
	arrayFlags `embed:"" group:"Points, series and fields"`
	trainModel `embed:"" group:"Model and loss"`
	trainRun   `embed:""`
}

type trainData struct {
	Data          string `placeholder:"SOURCE" help:"A folder of pictures, mnist, fashion-mnist, cifar10, CIFAR or IDX files, a .npy, or a table of numbers (default: 10,000 built-in digits)."`
	Given         string `placeholder:"SOURCE" help:"An image or array for each example, which the network sees beside it. Folders pair by name, and others in order."`
	Labels        string `placeholder:"FILE" help:"A class for each image: .npy, IDX, a table, or - for standard input."`
	Size          string `placeholder:"N|WxH" help:"Resize and crop the images to this (default: the model's; else their own if small and alike; else at most 64)."`
	Channels      *int   `placeholder:"1|3" enum:"1,3" help:"Make the images grey or colour (default: grey only if all are)."`
	CaptionColumn string `placeholder:"NAME" help:"The column of metadata.csv or metadata.jsonl that holds the captions (default: text)."`
	NoCaptions    bool   `help:"Ignore the captions, and so learn any classes."`
	Bits          *int   `placeholder:"8..16" help:"Least depth of the levels in 16-bit pictures (default: the least of 8, 10, 12, 14 and 16 that holds them all)."`
	KeepAll       bool   `help:"Hold no images out of training."`
	Flip          bool   `help:"Mirror half the images, left to right."`
}

type trainModel struct {
	Recipe        string                  `placeholder:"FILE.json" help:"Take all settings of the model, loss and optimiser from this file. Other flags override it."`
	Objective     *string                 `placeholder:"NAME" enum:"diffusion,flow,edm" xor:"objective" help:"diffusion (DDPM, the default), flow (flow matching) or edm."`
	Network       *diffusion.Architecture `placeholder:"NAME" enum:"unet,dit,mlp" xor:"model" help:"unet, dit or mlp, sized to the data (default: mlp for points, else unet)."`
	Model         string                  `placeholder:"CONFIG.json" xor:"model" help:"A diffusers config of a U-Net or a DiT, or an MLP's (default: sized to the data)."`
	From          string                  `placeholder:"CHECKPOINT" xor:"model,objective,schedule,snr,prediction,variance" help:"Fine-tune this checkpoint, Hugging Face id, or builtin, under its own schedule and prediction."`
	Unconditional bool                    `help:"Ignore the labels and captions."`
	Embeddings    string                  `placeholder:"FILE" type:"path" help:"A .safetensors file of the captions' CLIP or T5 embeddings (default: train a small text encoder)."`
	TextEncoder   string                  `placeholder:"MODEL" help:"Read the captions with this frozen CLIP or T5, a folder or an id such as google-t5/t5-small, so that prompts may have unseen words."`
	VAE           string                  `name:"vae" placeholder:"MODEL" help:"Train in this autoencoder's latent space: a folder, or an id such as stabilityai/sd-vae-ft-mse."`
	Dropout       *float64                `placeholder:"RATE" help:"Dropout in the residual blocks (default: the model's, or none)."`
	Fourier       bool                    `help:"Give the network Gaussian Fourier features of time. Only mote loads such a model."`
	Schedule      *string                 `placeholder:"NAME" enum:"linear,cosine,sigmoid" xor:"schedule" help:"Noise schedule: linear (the default), cosine or sigmoid."`
	ZeroSNR       bool                    `name:"zero-snr" xor:"snr" help:"Rescale the schedule so that its last timestep is pure noise."`
	Prediction    *string                 `placeholder:"NAME" enum:"epsilon,v,x0" xor:"prediction" help:"What the network predicts: epsilon (the noise), v, or x0 (the image) (default: epsilon for small grey images; x0 for others, and for a short run)."`
	LearnVariance bool                    `xor:"variance" help:"Also learn the variance of each step, which --sampler ddpm then uses."`
	PlainLoss     bool                    `xor:"loss" help:"Weigh all timesteps equally. Slower to good pictures."`
	MinSNR        *float64                `name:"min-snr" placeholder:"5" xor:"loss" help:"Weigh the timesteps by their signal-to-noise ratio, up to this limit."`
}

type trainRun struct {
	Out          string         `placeholder:"DIR" default:"mote-run" help:"Folder for the model, metrics and pictures (default: ${default})."`
	Steps        *int           `placeholder:"N" xor:"budget" help:"Train to this step (default: 3000)."`
	Time         *time.Duration `placeholder:"5m" xor:"budget" help:"Train for this long."`
	Batch        *int           `placeholder:"N" help:"Images in a step, over all ranks (default: 64)."`
	MicroBatch   *int           `placeholder:"N" help:"Most images of a step on the device at once (default: to suit its memory)."`
	Resume       bool           `help:"Go on with the run in --out. A larger --steps trains on; another --time trains that much longer."`
	LearningRate *float64       `placeholder:"RATE" aliases:"lr" help:"Peak learning rate (default: to suit the model and batch)."`
	SaveEvery    *time.Duration `placeholder:"1m" help:"Time between checkpoints."`
	KeepBest     bool           `help:"Also keep the model with the lowest held-out loss, in best/."`
	KeepEvery    *int           `placeholder:"N" help:"Also keep the model after every N steps, in checkpoints/."`
	Plot         string         `placeholder:"FILE" help:"Also draw the loss to this .png or .svg."`
}

func (trainCommand) Help() string {
	return "Ctrl-C saves a checkpoint.\n\nExamples:\n\n\tmote train --time 3m\n" +
		"\tmote train --data fashion-mnist --steps 5000 --out clothes\n\tmote train --resume --out clothes\n" +
		"\tmote train --data measurements.csv --time 30s\n\tmote train --data series.npy --layout NCL --keep-best\n" +
		"\tmote train --data captioned/ --text-encoder google-t5/t5-small\n" +
		"\tmote train --data photos/ --size 32 --flip --from cifar-ddpm/ --out tuned\n\tmpirun -n 4 --bind-to none mote train --data cifar10 --batch 256"
}

func (c *trainCommand) Run(ctx context.Context, g *globals) error {
	t, err := workflow.TrainJob{
		Session:      g.session(),
		Ranks:        g.ranks,
		LocalRank:    g.machine.Own,
		Seed:         g.Seed,
		DataOptions:  workflow.DataOptions(c.trainData),
		Array:        arrays.Options(c.arrayFlags),
		ModelOptions: workflow.ModelOptions(c.trainModel),
		RunOptions:   workflow.RunOptions(c.trainRun),
		Started:      func() { g.hasWorkToSave.Store(true) },
	}.Run(ctx)
	if err != nil || t == nil {
		return c.adviseResuming(g, err)
	}
	text := describeTraining(t)
	if g.caller == nil {
		text += " To draw more: mote sample " + t.Out
	}
	return g.report(t, text)
}

func (c *trainCommand) adviseResuming(g *globals, err error) error {
	if _, saved := errors.AsType[*workflow.SavedError](err); !saved {
		return err
	}
	options := spell(advice.Option("Resume").To(true)) + " " + spell(advice.Option("Out").To(c.Out))
	if diverged, ok := errors.AsType[*diffusion.DivergedError](err); ok {
		options += " " + spell(advice.Option("LearningRate").To(twoFigures(min(diverged.LearningRate/4, 1e-3))))
	}
	if g.caller != nil {
		return fmt.Errorf("%w: go on with %s", err, options)
	}
	return fmt.Errorf("%w: go on with `mote train %s`", err, options)
}

type twoFigures float64

func (x twoFigures) String() string { return fmt.Sprintf("%.2g", float64(x)) }

func describeTraining(t *workflow.Training) string {
	text := fmt.Sprintf("Trained to step %d in %v.", t.Steps, duration(t.Seconds).Round(time.Second/10))
	if t.NewSteps == 0 {
		text = fmt.Sprintf(flagged("The run had already finished, at step %d. To train on, give a larger --steps or another --time."), t.Steps)
	}
	if t.Loss != nil {
		text += fmt.Sprintf(" The loss is %.4f.", *t.Loss)
	}
	if t.HeldOutLoss != nil {
		text += fmt.Sprintf(" On held-out %s it is %.4f.", phrase.Plural(t.Example), *t.HeldOutLoss)
	}
	if t.BestStep > 0 {
		text += fmt.Sprintf("\nThe best model, of step %d, is in %s.", t.BestStep, filepath.Join(t.Out, "best"))
	}
	if t.Communicating != nil {
		text += fmt.Sprintf("\nOf a step's time, %.1f%% went to communicating, and %.1f%% to waiting for slower ranks.",
			100**t.Communicating, 100**t.Waiting)
	}
	return fmt.Sprintf("%s\nThe model and its pictures are in %s.", text, t.Out)
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
