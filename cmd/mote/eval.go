package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/diffusion/evaluate"
	"github.com/mote/mote/diffusion/workflow"
	"github.com/mote/mote/internal/phrase"
)

type evalCommand struct {
	Checkpoint string `arg:"" optional:"" help:"A folder that mote or diffusers wrote, or builtin (default: that of mote sample, or none with --images)."`

	scoreFlags  `embed:""`
	arrayFlags  `group:"Points, series and fields"`
	solverFlags `group:"Sampler"`
}

type scoreFlags struct {
	Data        string          `placeholder:"SOURCE" help:"The training images, as mote train takes them (default: those of the checkpoint's run, else the built-in digits)."`
	Labels      string          `placeholder:"FILE" help:"A class for each training image: .npy, IDX or text."`
	Test        string          `placeholder:"SOURCE" help:"Real images that training never saw (default: the data's test split, or those that mote train holds out)."`
	Images      string          `placeholder:"SOURCE" help:"Score these in place of new samples: a .npy or table from mote sample, or any SOURCE."`
	Only        []workflow.Part `placeholder:"PART" enum:"bound,quality,nearest" help:"Compute only these of bound, quality and nearest."`
	N           *int            `name:"n" short:"n" placeholder:"N" help:"Number of samples, and of held-out images (default: 1000, or all of --images)."`
	Timesteps   *int            `placeholder:"N" help:"Timesteps that the bound draws for each image (default: 15)."`
	Embeddings  string          `placeholder:"FILE" help:"A .safetensors file of the held-out captions' embeddings, for a model that reads them."`
	TextEncoder string          `placeholder:"MODEL" help:"Where the text encoder that the model was trained with is, if it has moved."`
	VAE         string          `name:"vae" placeholder:"MODEL" help:"Where the autoencoder that the model was trained with is, if it has moved."`
	Class       *string         `placeholder:"K" help:"Class of every sample, by name or number (default: each in turn or, if some are rare, the data's mix)."`
	Guidance    *float64        `placeholder:"W" help:"Weight of classifier-free guidance (default: that of mote sample)."`
	Batch       *int            `placeholder:"N" help:"Most images in the model at once. It does not change the scores."`
	Out         string          `placeholder:"FILE" help:"Write each sample's class and nearest training image to this .csv, .tsv or .npz."`
	Plot        string          `placeholder:"FILE" help:"Draw the likeliest copies above their training images, or floats beside held-out ones, to this .png or .svg."`
}

func (evalCommand) Help() string {
	return "The distances of images are in the features of a small classifier that mote trains on the data, so they are not Inception FID.\n\n" +
		"Examples:\n\n\tmote eval mote-run --data mnist --plot nearest.png\n\tmote eval mote-run --only quality --sampler ddim --steps 50\n" +
		"\tmote eval --images samples.npy --data mnist"
}

func (c *evalCommand) Run(ctx context.Context, g *globals) error {
	if c.Images == "" {
		c.Checkpoint = g.orDefaultRun(c.Checkpoint)
	}
	e, err := workflow.EvaluateJob{
		Session:       g.session(),
		Checkpoint:    c.Checkpoint,
		Seed:          g.seed(),
		ScoreOptions:  workflow.ScoreOptions(c.scoreFlags),
		Array:         arrays.Options(c.arrayFlags),
		SolverOptions: workflow.SolverOptions(c.solverFlags),
	}.Run(ctx)
	if e == nil {
		return err
	}
	g.session().Warn(e.Warnings...)
	result := struct {
		*workflow.Evaluation
		Loose    *bool    `json:"bound_is_loose,omitempty"`
		Warnings []string `json:"warnings"`
	}{Evaluation: e, Warnings: wordedAll(e.Warnings)}
	if e.Bound != nil {
		result.Loose = &e.Bound.Loose
	}
	return cmp.Or(g.report(result, describeEvaluation(e)), err)
}

const looseBound = "This network predicts the image, so the bound below is loose, and says nothing of how well it draws.\n" +
	"To compare likelihoods, train with --prediction v.\n"

func describeEvaluation(e *workflow.Evaluation) string {
	var paragraphs []string
	if e.Samples != nil {
		paragraphs = append(paragraphs, describeScores(e))
	}
	switch {
	case e.Bound == nil:
	case e.Bound.Loose: // It must not be the first thing read.
		paragraphs = append(paragraphs, flagged(looseBound)+describeBound(e))
	default:
		paragraphs = slices.Insert(paragraphs, 0, describeBound(e))
	}
	return strings.Join(paragraphs, "\n\n")
}

func describeBound(e *workflow.Evaluation) string {
	row := func(name string, term evaluate.Estimate) string {
		return fmt.Sprintf("%s\t%s\t%.2g", name, toError(term.Mean, term.StandardError), term.StandardError)
	}
	return aligned([]string{
		"Variational bound\tbits/dim\tstandard error",
		row("prior", e.Bound.Prior),
		row("steps", e.Bound.Steps),
		row("reconstruction", e.Bound.Reconstruction),
		row("total", e.Bound.Total),
	}) + fmt.Sprintf("\nThe bound is over %s.", phrase.Count(e.Images, "held-out image"))
}

func describeScores(e *workflow.Evaluation) string {
	s, h := e.Samples, e.HeldOut
	text := aligned(slices.Concat(
		[]string{phrase.Count(e.Images, e.Example) + " each\tsamples\theld out"},
		scoreRow("Read as their class", "%.4f", s.Accuracy, h.Accuracy),
		scoreRow("Fréchet distance", "%.3f", s.Frechet, h.Frechet),
		scoreRow("Kernel distance", "%.4f", s.Kernel, h.Kernel),
		scoreRow("Kernel distance, standard error", "%.4f", s.KernelError, h.KernelError),
		scoreRow("Energy distance", "%.5f", s.Energy, h.Energy),
		scoreRow("Energy distance, standard error", "%.5f", s.EnergyError, h.EnergyError),
		scoreRow("Largest gap in a marginal", "%.4f", s.Marginal, h.Marginal),
		scoreRow("Column or channel with that gap", "%.20q", s.MarginalOf, h.MarginalOf),
		scoreRow("Nearest training "+e.Example+", median", "%.4f", s.NearestMedian, h.NearestMedian),
		scoreRow("Nearest training "+e.Example+", least", "%.4f", s.NearestLeast, h.NearestLeast),
		scoreRow("Copies of training "+phrase.Plural(e.Example), "%d", s.Copies, h.Copies),
	))
	if e.Tied == nil {
		return text
	}
	kind, references := "kernel", phrase.Count(e.ReferenceImages, "training image")
	if s.Energy != nil {
		kind, references = "energy", phrase.Count(e.ReferenceImages, "training example")
		text += fmt.Sprintf("\nThe energy distance and the gap are to %s. Distances are in standard deviations.", references)
	} else {
		text += fmt.Sprintf("\nThe Fréchet and kernel distances are to %s, in the features of mote's own classifier.", references)
	}
	if *e.Tied {
		text += "\nThe two " + kind + " distances differ by no more than chance, so they rank neither set above the other."
	}
	return text
}

// scoreRow returns a row of the table, or none if neither set has the score.
func scoreRow[T any](title, format string, samples, heldOut *T) []string {
	if samples == nil && heldOut == nil {
		return nil
	}
	cell := func(score *T) string {
		if score == nil {
			return "-"
		}
		return fmt.Sprintf(format, *score)
	}
	return []string{title + "\t" + cell(samples) + "\t" + cell(heldOut)}
}
