package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/printable"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/nonlinear"
)

// methodFlag is that of the verbs that fit nothing.
type methodFlag struct {
	Method string `placeholder:"NAME" help:"For a .mote model: ekf, the extended filter, or ukf, the unscented one (default: ekf)."`
}

func (f *kalmanFlags) hasFormula() bool { return outputs.HasEnding(f.Model, ".mote") }

// checkLinear refuses the flags of a formula, for any other model.
func (f *kalmanFlags) checkLinear(method string) error {
	if method != "" || f.Set != nil || f.Constants != nil {
		return usagef("--method ekf, --method ukf, --set and --data need a --model MODEL.mote")
	}
	return nil
}

func (f *kalmanFlags) tracking(g *globals, method string) (analysis.Tracking, error) {
	p, err := (&formulaFlags{f.Model, f.constantFlags}).formula(g)
	if err == nil && (f.Preset != "" || f.Pool) {
		err = usagef("--preset and --pool do not go with a .mote model")
	}
	return analysis.Tracking{
		Session: p.Session, Data: f.data(f.Input), Model: p.Model, Constants: p.Constants, Set: p.Set, Method: nonlinear.Method(method),
	}, err
}

// kalmanFamily is the linear models, or the formulas.
type kalmanFamily interface {
	Score(context.Context) (*analysis.Result, error)
	Filter(context.Context, kalman.Spread) (*analysis.Result, error)
	Smooth(context.Context, kalman.Spread) (*analysis.Result, error)
	Follow(ctx context.Context, out io.Writer, state string) error
}

func (f *kalmanFlags) family(g *globals, method string, track bool) (kalmanFamily, error) {
	if f.hasFormula() {
		t, err := f.tracking(g, method)
		t.Track = track
		return t, err
	}
	k := f.kalman(g)
	k.Track = track
	return k, f.checkLinear(method)
}

// followFlags is those of a filter that takes rows as they come.
type followFlags struct {
	Follow bool   `help:"Filter each row as it comes, and print its line at once. The data may be - or a pipe."`
	State  string `placeholder:"FILE" help:"With --follow, resume from this file if it exists, and keep it up to date."`
}

func (c *kalmanFilter) follow(ctx context.Context, g *globals) error {
	switch {
	case !c.Follow:
		return usagef("--state needs --follow")
	case c.Out != "" || c.Plot != "" || c.Track || g.JSON:
		return usagef("--follow prints CSV, and takes none of --out, --plot, --track and --json")
	}
	family, err := c.family(g, c.Method, false)
	if err != nil {
		return err
	}
	return g.printing(func(w io.Writer) error { return family.Follow(ctx, w, c.State) })
}

func (c *kalmanFit) fitFormula(ctx context.Context, g *globals, limits ssm.Limits) error {
	if c.Free != nil || c.Fix != nil || c.Each {
		return usagef("--free, --fix and --each do not go with a .mote model: its param lines say what to estimate")
	}
	t, err := c.tracking(g, string(c.Method))
	if err != nil {
		return err
	}
	if err := c.checkFormula(c.files()); err != nil {
		return err
	}
	fit, err := t.Fit(ctx, nonlinear.FitOptions{Starts: optional.Or(c.Restarts, 0), Limits: limits})
	if err != nil {
		return err
	}
	return c.deliver(ctx, g, fit.Result, fit.Save, estimateTable(fit.Estimate.Estimates))
}

// checkFormula is [fitFlags.check] for a fitted formula.
func (f fitFlags) checkFormula(inputs []string) error {
	if err := outputs.Check(f.Out, f.Plot, inputs...); err != nil || f.Out == "" {
		return err
	}
	if !outputs.HasEnding(f.Out, ".mote") {
		return advice.Usagef("the model %s must end in .mote", f.Out)
	}
	return checkReplaceable(f.Out, "a model that a fit wrote", func(path string) bool {
		text, _ := os.ReadFile(path)
		return bytes.HasPrefix(text, []byte(analysis.LikeliestHeading))
	})
}

// estimateTable has a row for each parameter.
func estimateTable(estimates []ssm.Parameter) string {
	lines := []string{"parameter\testimate\tstandard error"}
	for _, p := range estimates {
		spread := fmt.Sprintf("%.4g", p.StandardError)
		if math.IsNaN(p.StandardError) {
			spread = "none"
		}
		lines = append(lines, fmt.Sprintf("%s\t%.6g\t%s", printable.Line(p.Name), p.Value, spread))
	}
	return aligned(lines)
}
