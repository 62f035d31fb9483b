package posterior

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/session"
)

// Output says what to keep of a run. Each file may be left out.
type Output struct {
	Model   string   // the model's file, whose name goes into the others
	Sampler string   // its name there, which [Job.Run] fills in
	Out     string   // a folder for a CmdStan CSV of each chain, or a .npy file
	Plot    string   // a .png or .svg of densities and traces
	Show    []string // the variables or elements to show, or "all"
	Keep    bool     // the draws in the fit's Values too

	level  func(name string) string
	fitted chains.Fitted
	hidden int // the first names, which are shown only if they are asked for
}

// Fit is the outcome of a run.
type Fit struct {
	*mcmc.Result
	Output  Output
	Options mcmc.Options // as they were used, with 0 for no warm-up
	Values  []float64    // [chain][draw][name], with the [mcmc.StatNames] after the names; nil without Output.Keep
	shown   []int        // see [selectNames]
}

// Record runs any sampler, and writes its draws as they come. The options must have their sizes: Chains, Warmup, Draws and Thin.
// Progress goes to the session, in place of the options' own. It returns the fit with an error if only the plot failed.
func Record(
	s session.Session, names []string, out Output, o mcmc.Options, sample func(mcmc.Options) (*mcmc.Result, error),
) (*Fit, error) {
	shown, err := selectNames(names, out.Show)
	if err != nil {
		return nil, err
	}
	if len(out.Show) == 0 {
		shown = slices.DeleteFunc(shown, func(i int) bool { return i < out.hidden })
	}
	f := &Fit{Output: out, Options: o, shown: shown}
	f.Options.Warmup = max(o.Warmup, 0)
	var writer *chains.Writer
	if out.Out != "" {
		writer, err = f.create(names)
		if err != nil {
			return nil, err
		}
		defer func() { _ = writer.Close() }()
	}
	if out.Keep {
		if f.Values, err = memory.Result("keeping the draws", nil, o.Chains*o.Draws*(len(names)+len(mcmc.StatNames))); err != nil {
			return nil, err
		}
	}
	var recorder *chart.Recorder
	recorded := firstOf(shown, chart.MaxRecorded)
	if out.Plot != "" {
		recorder = chart.NewRecorder(recorded, o.Chains, o.Draws)
	}
	s.Report(session.Progress{Units: "iterations"})
	o.Progress = func(done, total int) {
		status := "sampling"
		if done <= total-o.Draws*o.Thin {
			status = "warm-up"
		}
		s.Advance(done, total, "iterations", status)
	}
	o.Discard = true
	kept := 0
	o.Watch = func(b mcmc.Block) error {
		for chain, size := 0, b.Draws*b.Width; chain < b.Chains && out.Keep; chain++ {
			copy(f.Values[(chain*o.Draws+kept)*b.Width:], b.Values[chain*size:][:size])
		}
		kept += b.Draws
		if recorder != nil {
			recorder.Add(b.Values, b.Draws, b.Width, len(names)+slices.Index(mcmc.StatNames, "divergent__"))
		}
		if writer != nil {
			if o.ShortWarmup {
				writer.SetWarmup(b.Warmup)
			}
			if err := writer.Write(b.Values); err != nil {
				return err
			}
		}
		if f.Options.Watch != nil {
			return f.Options.Watch(b)
		}
		return nil
	}
	f.Result, err = sample(o)
	if err == nil && writer != nil {
		err = writer.Commit()
	}
	if err != nil {
		return nil, err
	}
	if o.ShortWarmup {
		f.Options.Warmup = f.Warmup
	}
	if recorder != nil {
		err = f.plot(recorder, recorded)
	}
	return f, err
}

// Layout describes the draws as their files do.
func (f *Fit) Layout() chains.Layout { return f.layout(f.Names) }

func (f *Fit) layout(names []string) chains.Layout {
	o, model := f.Options, filepath.Base(f.Output.Model)
	return chains.Layout{
		Chains: o.Chains, Draws: o.Draws, Names: forFiles(f.Output.Model, names), Statistics: mcmc.StatNames,
		Model: strings.Trim(strings.TrimSuffix(model, filepath.Ext(model)), "<>"), Sampler: f.Output.Sampler,
		Warmup: o.Warmup, Thin: o.Thin, MaxDepth: max(o.MaxDepth, 1), Seed: o.Seed, Fitted: f.Output.fitted,
	}
}

func (f *Fit) create(names []string) (*chains.Writer, error) {
	writer, err := chains.Create(f.Output.Out, f.layout(names))
	if errors.Is(err, datasets.ErrFormat) {
		return nil, advice.Usage(err)
	}
	return writer, err
}

func (f *Fit) plot(recorder *chart.Recorder, recorded []int) error {
	var rows []chart.Row
	for _, i := range f.fit(recorded, chart.MaxRows) {
		s, note := f.Parameters[i], "R-hat -"
		if s.Rhat > 0 {
			note = fmt.Sprintf("R-hat %.3f", s.Rhat)
		}
		if s.ESSBulk > 0 {
			note += ", " + phrase.Count(int(s.ESSBulk), "effective draw")
		}
		rows = append(rows, chart.Row{Column: i, Name: f.Label(s.Name), Note: note})
	}
	title := fmt.Sprintf("%s: %s, %s", filepath.Base(f.Output.Model), f.Output.Sampler, phrase.Count(f.Options.Chains, "chain"))
	if len(rows) < len(f.shown) {
		title += fmt.Sprintf(", %d of %s", len(rows), phrase.Count(len(f.shown), "value"))
	}
	return recorder.Traces(f.Output.Plot, title, rows)
}
