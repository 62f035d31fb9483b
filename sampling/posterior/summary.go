package posterior

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/session"
)

// Summarise is the whole of mote summary. It reads the chains that mote or CmdStan stored, and treats them as a run does its own.
// It returns the fit with an error if only the plot failed.
func Summarise(ctx context.Context, s session.Session, draws string, out Output) (*Fit, error) {
	if err := outputs.Check(out.Out, out.Plot, draws); err != nil {
		return nil, err
	}
	run, err := chains.Open(draws)
	if err != nil {
		return nil, err
	}
	l := storedLayout(run, draws)
	if len(l.Names) == 0 {
		return nil, fmt.Errorf("%s has only the sampler's statistics, and no parameters", draws)
	}
	block, err := readDraws(ctx, run, l.Names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", draws, err)
	}
	out.Model, out.Sampler, out.fitted = l.Model, l.Sampler, run.Fitted
	o := mcmc.Options{Chains: block.Chains, Draws: block.Draws, Warmup: l.Warmup, Thin: l.Thin, MaxDepth: l.MaxDepth, Seed: l.Seed}
	return Record(s, l.Names, out, o, func(o mcmc.Options) (*mcmc.Result, error) {
		if err := o.Watch(block); err != nil {
			return nil, err
		}
		monitor := diagnose.NewMonitor(l.Names, block.Chains, block.Draws)
		if err := monitor.Err(); err != nil {
			return nil, err
		}
		monitor.Add(block.Values, block.Draws, block.Width)
		report, err := monitor.Report(ctx, transitionsIn(block))
		return &mcmc.Result{Names: l.Names, Report: report}, err
	})
}

var columnIndices = regexp.MustCompile(`(\.\d+)+`)

// storedLayout returns what is known of a run, with its names as Stan prints them.
func storedLayout(run *chains.Run, path string) chains.Layout {
	if run.Held != nil {
		return *run.Held
	}
	l := chains.Layout{Model: filepath.Base(path), Sampler: "stored", Thin: 1, MaxDepth: mcmc.MaxDepth}
	for _, column := range run.Columns {
		if strings.HasSuffix(column, "__") {
			continue
		}
		l.Names = append(l.Names, columnIndices.ReplaceAllStringFunc(column, func(indices string) string {
			return "[" + strings.ReplaceAll(indices[1:], ".", ",") + "]"
		}))
	}
	return l
}

// transitionsIn counts the divergences among stored draws.
func transitionsIn(b mcmc.Block) (t diagnose.Transitions) {
	divergent := b.Width - len(mcmc.StatNames) + slices.Index(mcmc.StatNames, "divergent__")
	for row := range slices.Chunk(b.Values, b.Width) {
		t.Count++
		if row[divergent] > 0 {
			t.Divergent++
		}
	}
	return t
}
