package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/analysis"
)

// dataFlags says where the series are.
type dataFlags struct {
	Data   string   `arg:"" help:"The series: CSV, TSV, Parquet, .xlsx or .npy; - is standard input."`
	Column []string `sep:"none" placeholder:"NAME" help:"A column of values; repeat it for several (default: all with no other use)."`
	Series string   `placeholder:"NAME" help:"A column that splits the rows into series."`
	Index  string   `placeholder:"NAME" help:"The column of dates or times (default: an evident one, such as year)."`
	Rows   string   `enum:",series,time" default:"" placeholder:"series|time" help:"What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows)."`
	fileFlags
	timeFlags
}

// fileFlags settles what a table's file leaves open. It converts to [datasets.FileOptions].
type fileFlags struct {
	Header string `enum:",yes,no" default:"" placeholder:"yes|no" help:"Whether the table's first row names its columns (default: as the rows show)."`
	Totals string `enum:",skip,keep" default:"" placeholder:"skip|keep" help:"What to do with rows that sum or average others (default: refuse them)."`
	Sheet  string `placeholder:"NAME" help:"The sheet of an .xlsx file (default: the first with the data)."`
}

// timeFlags settles what a column of times leaves open.
type timeFlags struct {
	Calendar calendar.Step  `placeholder:"STEP" help:"The length of a step, such as month, workday or 15min; rows for one step a row, in order of time; or none for the file's order (default: inferred)."`
	Dates    calendar.Order `placeholder:"ORDER" help:"How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows)."`
}

func (f *dataFlags) data(inputs []string) analysis.Data {
	d := tableIn(f.Data, f.fileFlags, f.timeFlags)
	d.Columns, d.Inputs = f.Column, inputs
	d.Series, d.Index, d.Rows = f.Series, f.Index, f.Rows
	return d
}

func tableIn(path string, file fileFlags, times timeFlags) analysis.Data {
	return analysis.Data{Path: path, TableOptions: datasets.TableOptions{
		FileOptions: datasets.FileOptions(file),
		TimeOptions: datasets.TimeOptions{Calendar: times.Calendar, Dates: times.Dates},
	}}
}

// resultFlags says where a result goes.
type resultFlags struct {
	Out  string `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz (default: CSV on standard output)."`
	Plot string `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
}

// analysisCall is the one call of a verb.
type analysisCall func(context.Context) (*analysis.Result, error)

// run checks the outputs, makes the call and draws its result.
func (f *resultFlags) run(ctx context.Context, g *globals, inputs []string, call analysisCall) (*analysis.Result, error) {
	if err := outputs.CheckTable(f.Out, f.Plot, inputs...); err != nil {
		return nil, err
	}
	r, err := call(ctx)
	if err != nil {
		return nil, err
	}
	return r, g.present(ctx, r, f.Plot)
}

// deliver runs a call, and puts its arrays in the file of --out, or else in the JSON, or else on standard output.
func (f *resultFlags) deliver(ctx context.Context, g *globals, inputs []string, call analysisCall) error {
	r, err := f.run(ctx, g, inputs, call)
	if err != nil {
		return err
	}
	switch {
	case g.caller != nil:
		return g.handOver(ctx, r, f.Out, inputs, r.Summary)
	case f.Out == "" && g.JSON:
		err = datasets.WriteJSON(g.stdout, r.Fields, r.Layout, r.Arrays...)
	default:
		err = r.Write(ctx, f.Out, g.stdout)
	}
	switch {
	case err != nil:
		return err
	case f.Out != "":
		return g.conclude(r, f.Out, r.Summary)
	case !g.JSON:
		g.note("%s", r.Summary)
	}
	return failures(r)
}

// handOver gives a worker's caller the arrays of a result, and writes them too if there is an out.
func (g *globals) handOver(ctx context.Context, r *analysis.Result, out string, inputs []string, text string) error {
	var frame *datasets.Table
	if slices.Contains(inputs, heldFrame) {
		frame = r.Table
	}
	layout, arrays := r.Rows(true)
	if err := g.caller.Table(layout, arrays, frame); err != nil {
		return err
	}
	for _, a := range arrays {
		if a.PerSeries { // It is sent once.
			delete(r.Fields, a.Name)
		}
	}
	if out != "" {
		if err := r.Write(ctx, out, g.stdout); err != nil {
			return err
		}
	}
	return g.conclude(r, out, text)
}

// likelihoodFlags is the flags of the verbs whose result has only a number for each series.
type likelihoodFlags struct {
	Out string `placeholder:"FILE" help:"Write the log-likelihoods to this .csv, .tsv, .npy or .npz."`
}

func (f *likelihoodFlags) deliver(ctx context.Context, g *globals, inputs []string, call analysisCall) error {
	to := resultFlags{Out: f.Out}
	r, err := to.run(ctx, g, inputs, call)
	if err != nil {
		return err
	}
	if f.Out != "" {
		if err := r.Write(ctx, f.Out, g.stdout); err != nil {
			return err
		}
	}
	if r.Table.Count() == 1 || g.JSON || f.Out != "" || r.Table.Count() > phrase.MostShown && g.caller != nil {
		return g.conclude(r, f.Out, r.Summary)
	}
	headings, columns := []string{"log-likelihood"}, [][]float64{r.Scores.LogLikelihoods}
	if mcses := r.Array("log_likelihood_mcses"); mcses != nil {
		headings, columns = append(headings, "mcse"), append(columns, mcses)
	}
	return g.conclude(r, "", labelledTable("series", "%.10g", r.SeriesNames(), headings, columns...)+"\n\n"+r.Summary)
}

// present prints the first few of a result's warnings, gives them all to its JSON, and draws it if there is a --plot.
func (g *globals) present(ctx context.Context, r *analysis.Result, plot string) error {
	const mostPrinted = 5
	g.endProgress()
	if r.Warnings != nil {
		r.Fields["warnings"] = wordedAll(r.Warnings)
		// The table's have been printed, and the Inf of a diffuse state needs words only where JSON makes it null.
		fresh := slices.DeleteFunc(slices.Clone(r.Warnings[len(r.Table.Warnings):]), func(w advice.Warning) bool {
			return w.Kind == analysis.Diffuse
		})
		for _, warning := range fresh[:min(len(fresh), mostPrinted)] {
			g.notify(warning)
		}
		if more := len(fresh) - mostPrinted; more > 0 {
			g.notify(advice.Warnf("more", flagged("and %d more, which --json lists"), more))
		}
	}
	if plot == "" {
		return nil
	}
	return r.Plot(ctx, plot)
}

// conclude reports a result that has been written to out, if there is one, and then fails if any series did.
func (g *globals) conclude(r *analysis.Result, out, text string) error {
	if out != "" {
		r.Fields["out"] = out
		text += "\nWrote " + out + "."
	}
	if err := g.report(r.Fields, text); err != nil {
		return err
	}
	return failures(r)
}

func failures(r *analysis.Result) error {
	err := r.Err()
	if batch, ok := errors.AsType[*analysis.BatchError](err); ok && batch.Failed > len(batch.First) {
		return fmt.Errorf(flagged("%w; --json lists the rest"), err)
	}
	return err
}

// limitFlags is the flags of the verbs that climb a likelihood.
type limitFlags struct {
	Iterations *int     `placeholder:"N" help:"Stop after this many iterations (default: 1000)."`
	Tolerance  *float64 `placeholder:"X" help:"Stop when the log-likelihood has less than this to gain for each step of the data (default: 1e-10)."`
}

func (f *limitFlags) limits() (ssm.Limits, error) {
	limits := ssm.Limits{Iterations: optional.Or(f.Iterations, 0), Tolerance: optional.Or(f.Tolerance, 0)}
	if math.IsInf(limits.Tolerance, 1) {
		return limits, usagef("--tolerance must be finite")
	}
	return limits, cmp.Or(advice.Positive("Iterations", f.Iterations), advice.Positive("Tolerance", f.Tolerance))
}

// fitFlags says where a fitted model goes.
type fitFlags struct {
	Out  string `placeholder:"MODEL.json" help:"Write the model here."`
	Plot string `placeholder:"FILE" help:"Draw the data under the fitted model to this .png or .svg."`
}

// check refuses at once to write over an input, or over a file that holds no model of that kind.
func (f fitFlags) check(kind string, holds func(path string) bool, inputs ...string) error {
	if err := outputs.Check(f.Out, f.Plot, inputs...); err != nil || f.Out == "" {
		return err
	}
	if !outputs.HasEnding(f.Out, ".json") {
		return advice.Usagef("the model %s must end in .json", f.Out)
	}
	return checkReplaceable(f.Out, kind, holds)
}

// checkReplaceable lets a model replace one of its kind, and nothing else.
func checkReplaceable(path, kind string, holds func(path string) bool) error {
	if err := atomicfile.Probe(path); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil && old.Size() > 0 && !holds(path) {
		return fmt.Errorf(flagged("%s exists and does not hold %s: remove it, or choose another --out"), path, kind)
	}
	return nil
}

// loads returns a test of whether a file holds what load reads.
func loads[M any](load func(path string) (M, error)) func(path string) bool {
	return func(path string) bool {
		_, err := load(path)
		return err == nil
	}
}

// deliver saves the model first, so that no later trouble loses it, and reports the fit under its description.
func (f fitFlags) deliver(ctx context.Context, g *globals, r *analysis.Result, save func(path string) error, description string) error {
	for _, path := range g.modelFiles(f.Out) {
		if err := save(path); err != nil {
			return err
		}
		delete(r.Fields, "models") // The file has them, and they may be many.
	}
	if err := g.present(ctx, r, f.Plot); err != nil {
		return err
	}
	return g.conclude(r, f.Out, description+"\n\n"+r.Summary)
}

// modelFiles returns where a fitted model goes: to out, if there is one, and to a worker's caller.
func (g *globals) modelFiles(out string) (paths []string) {
	if out != "" {
		paths = append(paths, out)
	}
	if g.caller != nil {
		paths = append(paths, heldModel)
	}
	return paths
}

// extentFlags is how many series to draw, and how long.
type extentFlags struct {
	Length *int `placeholder:"N" help:"Steps in each series (default: 100)."`
	N      *int `name:"n" short:"n" placeholder:"N" help:"Number of series (default: one for each model)."`
}

func (f *extentFlags) simulation() (analysis.Simulation, error) {
	o := analysis.Simulation{Length: optional.Or(f.Length, 0), N: optional.Or(f.N, 0)}
	return o, cmp.Or(advice.Positive("Length", f.Length), advice.Positive("N", f.N))
}

// simulateFlags is the flags of the verbs that draw series from a model with hidden states.
type simulateFlags struct {
	extentFlags
	Hidden bool `help:"Put the hidden states in a CSV too. A .npz and JSON always have them."`
	resultFlags
}

// simulator is the Simulate of a family of models.
type simulator func(context.Context, analysis.Simulation) (*analysis.Result, error)

func (f *simulateFlags) simulate(ctx context.Context, g *globals, models []string, inputs analysis.Data, simulate simulator) error {
	o, err := f.simulation()
	if err != nil {
		return err
	}
	o.Hidden, o.InputFile = f.Hidden, inputs
	return f.deliver(ctx, g, append(models, inputs.Path), func(ctx context.Context) (*analysis.Result, error) {
		r, err := simulate(ctx, o)
		if err == nil && g.Device == "cuda" && g.opened == nil {
			g.note("Using the CPU: simulation does not run on a GPU")
		}
		return r, err
	})
}

// modelsFlag names the file of a family whose models are JSON.
type modelsFlag struct {
	Model string `required:"" placeholder:"MODEL.json" help:"One model, or a list with one for each series."`
}
