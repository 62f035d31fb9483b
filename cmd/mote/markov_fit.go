package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/markov"
)

type markovFit struct {
	Data        string   `arg:"" help:"Sequences of states, as words or numbers: CSV, TSV, Parquet, .xlsx or .npy; - is standard input."`
	Column      string   `placeholder:"NAME" help:"The column of states (default: the only one)."`
	Series      string   `placeholder:"NAME" help:"A column that splits the rows into series."`
	Index       string   `placeholder:"NAME" help:"The column of dates or times, which orders the rows (default: an evident one)."`
	States      []string `placeholder:"A,B" help:"All the states, in order (default: those in the data, sorted)."`
	PseudoCount float64  `placeholder:"0" help:"Add this to the count of every start and transition."`
	Out         string   `placeholder:"MODEL.json" help:"Write the model here."`
	Plot        string   `placeholder:"FILE" help:"Draw the commonest transitions' probabilities to this .png or .svg."`
	fileFlags
	timeFlags
}

func (markovFit) Help() string {
	return "Example:\n\n\tmote markov fit visits.csv --column page --series user --out pages.json"
}

func (c *markovFit) Run(ctx context.Context, g *globals) error {
	if !(c.PseudoCount >= 0) || math.IsInf(c.PseudoCount, 0) {
		return usagef("--pseudo-count must be 0 or more, and finite, not %v", c.PseudoCount)
	}
	if err := cmp.Or(markovPrepare(g, c.Data, c.Out, c.Plot), checkModelOut(c.Out, "a plain Markov chain", holdsChain)); err != nil {
		return err
	}
	table, err := c.read(ctx, g)
	if err != nil {
		return err
	}
	fit, err := markov.Fit(table.Series, markov.FitOptions{States: table.Symbols, PseudoCount: c.PseudoCount, Names: ssm.NamesOf(table)})
	if err != nil {
		return fmt.Errorf("%s: %w", c.Data, err)
	}
	scores, err := fit.LogLikelihoods(ctx, table.Series)
	if err != nil {
		return err
	}
	if err := saveModel(c.Out, fit.Save); err != nil {
		return err
	}
	names, total := stateNames(fit.Chain), floats.Sum(scores)
	if err := c.plot(fit, names); err != nil {
		return err
	}
	warnings := c.warnings(fit, names, total)
	for _, warning := range warnings {
		g.note("Warning: %s", warning)
	}
	result := map[string]any{"states": names, "start": fit.Start, "transition": matrixRows(fit.Transition), "counts": matrixRows(fit.Counts),
		"never_left": append([]int{}, fit.NeverLeft...), "log_likelihood": finite(total), "log_likelihoods": numbers(scores),
		"warnings": append(wordedAll(table.Warnings), warnings...)}
	text := fmt.Sprintf("%s\n\nCounted %s in %d series. The log-likelihood is %.10g.",
		transitionTable(names, fit.Transition), plural(int(mat.Sum(fit.Counts)), "transition"), table.Count(), total)
	if c.Out != "" {
		result["out"], text = c.Out, text+"\nWrote "+c.Out+"."
	}
	return g.report(result, text)
}

func holdsChain(path string) bool {
	old, _ := os.ReadFile(path)
	_, err := markov.Parse(old)
	return err == nil && !bytes.Contains(old, []byte(`"emission":`))
}

// read returns a table whose Symbols, if it has any, are the names of the states.
func (c *markovFit) read(ctx context.Context, g *globals) (*datasets.Table, error) {
	flags := dataFlags{Data: c.Data, Series: c.Series, Index: c.Index, fileFlags: c.fileFlags, timeFlags: c.timeFlags}
	if c.Column != "" {
		flags.Column = []string{c.Column}
	}
	table, err := flags.read(ctx, g, datasets.TableOptions{Text: true, Known: c.States, TimeOptions: inOrder})
	switch {
	case err != nil:
		return nil, err
	case c.States == nil && len(table.Symbols) > 100 && slices.ContainsFunc(table.Symbols, markovFractional):
		return nil, fmt.Errorf("%s has %s that look like measurements, not states: round them, or use mote hmm fit", c.Data, plural(len(table.Symbols), "distinct value"))
	case c.States == nil:
		return table, nil
	}
	if table.Padded == 0 {
		known := map[string]bool{}
		for _, state := range c.States {
			known[symbolKey(state)] = true
		}
		if i := slices.IndexFunc(table.Symbols, func(symbol string) bool { return !known[symbolKey(symbol)] }); i >= 0 {
			return nil, fmt.Errorf("%s has the state %q: add it to --states", c.Data, table.Symbols[i])
		}
	}
	if err := renumber(table, c.Data, "--states", [][]string{c.States}); err != nil {
		return nil, err
	}
	table.Symbols = c.States
	return table, nil
}

func markovFractional(symbol string) bool {
	x, err := strconv.ParseFloat(symbol, 64)
	return err == nil && x != math.Trunc(x)
}

func (c *markovFit) warnings(fit markov.Estimate, names []string, logLikelihood float64) []string {
	warnings := []string{}
	if len(fit.NeverLeft) > 0 {
		row := "absorbing (--pseudo-count would make it uniform)"
		if c.PseudoCount > 0 {
			row = "uniform"
		}
		warnings = append(warnings, fmt.Sprintf("the data has no transition from %s: such a row is no estimate, and is set to be %s",
			shortList(pick(names, fit.NeverLeft)), row))
	}
	if fit.Gaps > 0 {
		warnings = append(warnings, fmt.Sprintf("no transition was counted across %s of missing values", plural(fit.Gaps, "run")))
	}
	if math.IsInf(logLikelihood, 0) {
		warnings = append(warnings, "the log-likelihood is not finite, since the counted transitions cannot bridge some missing values: give a --pseudo-count")
	}
	return warnings
}

func (c *markovFit) plot(fit markov.Estimate, names []string) error {
	if c.Plot == "" {
		return nil
	}
	var labels []string
	var probabilities []float64
	for _, cell := range markovLargest(fit.Counts.RawMatrix().Data) {
		from, to := cell/len(names), cell%len(names)
		labels, probabilities = append(labels, names[from]+" to "+names[to]), append(probabilities, fit.Transition.At(from, to))
	}
	return chart.Bars(c.Plot, "Commonest transitions", "probability", labels, probabilities)
}
