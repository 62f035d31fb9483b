package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/ssm/markov"
)

type markovCommand struct {
	Stationary markovStationary `cmd:"" help:"Find a chain's classes, stationary distributions and long run."`
	Step       markovStep       `cmd:"" help:"Find the distribution after a number of steps."`
	Simulate   markovSimulate   `cmd:"" help:"Draw sequences of states."`
	Fit        markovFit        `cmd:"" help:"Estimate a chain from sequences of states."`
}

func (markovCommand) Help() string {
	return "Example:\n\n\tmote markov fit weather.csv --out weather.json\n\tmote markov stationary --model weather.json"
}

// markovFlags is the flags of the verbs that read a model.
type markovFlags struct {
	Model string  `required:"" placeholder:"MODEL.json" help:"A chain, or an HMM whose hidden chain to use."`
	From  *string `placeholder:"STATE" help:"Start in this state, by name or number (default: as the model says)."`
	Out   string  `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz."`
	Plot  string  `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
}

func (f *markovFlags) load(g *globals) (markov.Chain, error) {
	if err := cmp.Or(markovPrepare(g, f.Model, f.Out, f.Plot), checkResult(f.Out)); err != nil {
		return markov.Chain{}, err
	}
	chain, err := markov.Load(f.Model)
	if err != nil || f.From == nil {
		return chain, err
	}
	names := stateNames(chain)
	state := slices.Index(names, *f.From)
	if number, err := strconv.Atoi(*f.From); state < 0 && err == nil {
		state = number
	}
	if state < 0 || state >= len(names) {
		return chain, usagef("--from %s is no state of %s: use one of %s", *f.From, f.Model, shortList(names))
	}
	clear(chain.Start)
	chain.Start[state] = 1
	return chain, nil
}

// markovPrepare refuses at once what would fail or do harm at the end, and applies the global flags.
func markovPrepare(g *globals, input, out, plot string) error {
	if err := checkOutputs(out, plot, input); err != nil {
		return err
	}
	device, err := g.open(0)
	if err != nil {
		return err
	}
	if g.Device == "cuda" {
		g.note("Using the CPU: Markov chains do not run on a GPU")
	}
	return device.Close()
}

// write saves results that have an entry for each state, if there is an --out.
func (f *markovFlags) write(g *globals, names []string, results ...datasets.Result) error {
	if f.Out == "" {
		return nil
	}
	layout := datasets.Layout{Offsets: []int{0, len(names)}, Index: textIndex(names), IndexName: "state"}
	return datasets.WriteResults(f.Out, g.stdout, layout, results...)
}

type markovStationary struct{ markovFlags }

func (markovStationary) Help() string {
	return "Example:\n\n\tmote markov stationary --model weather.json --plot weather.png"
}

func (c *markovStationary) Run(ctx context.Context, g *globals) error {
	chain, err := c.load(g)
	if err != nil {
		return err
	}
	classes, failed := chain.Classes()
	run, err := chain.Stationary(ctx)
	if err := cmp.Or(failed, err); err != nil {
		return fmt.Errorf("%s: %w", c.Model, err)
	}
	// Closed classes share no state, so one column holds all their distributions.
	names := stateNames(chain)
	within, classOf := make([]float64, len(names)), make([]float64, len(names))
	var stationary [][]float64
	var described []map[string]any
	var lines []string
	for k, class := range classes {
		weight, line := 0.0, "transient"
		if class.Closed {
			e := run.Equilibria[len(stationary)]
			floats.Add(within, e.Distribution)
			stationary, weight = append(stationary, e.Distribution), e.Weight
			line = fmt.Sprintf("closed, period %d, reached with probability %.6g", class.Period, weight)
		}
		for _, state := range class.States {
			classOf[state] = float64(k)
		}
		described = append(described, map[string]any{"states": class.States, "closed": class.Closed, "period": class.Period, "weight": weight})
		lines = append(lines, fmt.Sprintf("Class %d (%s) is %s.", k, shortList(pick(names, class.States)), line))
	}
	// A mixture of them all is in balance only if each of them is.
	balance, err := chain.DetailedBalance(floats.ScaleTo(make([]float64, len(names)), 1/float64(len(stationary)), within))
	if err != nil {
		return err
	}
	from, to := balance.From, balance.To
	forward, backward := balance.Forward*float64(len(stationary)), balance.Backward*float64(len(stationary))
	result := map[string]any{"states": names, "classes": described, "stationary": stationary, "long_run": run.Average,
		"irreducible": len(classes) == 1, "periodic": run.Periodic, "reversible": balance.Holds()}

	table := stateTable(names, []string{"stationary"}, within)
	if len(classes) == 1 {
		lines = []string{fmt.Sprintf("The chain is irreducible, with period %d.", classes[0].Period)}
	} else {
		table = stateTable(names, []string{"class", "stationary", "long run"}, classOf, within, run.Average)
		lines = append(lines, "The chain is reducible: each closed class has its own stationary distribution.")
	}
	if run.Periodic {
		lines = append(lines, "The distribution may cycle for ever: the long run is its average over time.")
	}
	if balance.Holds() {
		lines = append(lines, "Detailed balance holds: the chain is reversible.")
	} else {
		result["worst_pair"] = map[string]any{"from": from, "to": to, "forward": forward, "backward": backward}
		lines = append(lines, fmt.Sprintf("Detailed balance fails, most from %s to %s: the flow is %.10g, and %.10g back.", names[from], names[to], forward, backward))
	}
	err = c.write(g, names,
		datasets.Result{Name: "long_run", Columns: []string{"long_run"}, Values: run.Average},
		datasets.Result{Name: "stationary", Columns: []string{"stationary"}, Values: within},
		datasets.Result{Name: "class", Columns: []string{"class"}, Values: classOf, Integer: true})
	if err := cmp.Or(err, markovBars(c.Plot, "Long run", names, run.Average)); err != nil {
		return err
	}
	return g.report(result, table+"\n\n"+strings.Join(lines, "\n"))
}

type markovStep struct {
	markovFlags
	Steps  int  `default:"1" placeholder:"N" help:"Number of steps, however large (default: 1)."`
	Matrix bool `help:"Give the matrix of transitions over that many steps too."`
}

func (markovStep) Help() string {
	return "Example:\n\n\tmote markov step --model weather.json --from rainy --steps 7"
}

func (c *markovStep) Run(ctx context.Context, g *globals) error {
	if c.Steps < 0 {
		return usagef("--steps must be 0 or more, not %d", c.Steps)
	}
	chain, err := c.load(g)
	if err != nil {
		return err
	}
	names, steps, matrix := stateNames(chain), c.Steps, ""
	result := map[string]any{"states": names, "steps": c.Steps}
	var results []datasets.Result
	if c.Matrix {
		if chain.Transition, err = chain.Power(ctx, steps); err != nil {
			return err
		}
		steps, matrix = 1, "\n\n"+transitionTable(names, chain.Transition) // one step of the power is them all
		result["transition"] = matrixRows(chain.Transition)
		results = append(results, datasets.Result{Name: "transition", Columns: names, Shape: []int{len(names)}, Values: chain.Transition.RawMatrix().Data})
	}
	p, err := chain.Distribution(ctx, steps)
	if err != nil {
		return err
	}
	result["distribution"] = p
	results = append(results, datasets.Result{Name: "distribution", Columns: []string{"probability"}, Values: p})
	if err := cmp.Or(c.write(g, names, results...), markovBars(c.Plot, "After "+plural(c.Steps, "step"), names, p)); err != nil {
		return err
	}
	return g.report(result, stateTable(names, []string{"probability"}, p)+matrix)
}

type markovSimulate struct {
	markovFlags
	extentFlags
}

func (markovSimulate) Help() string {
	return "Example:\n\n\tmote markov simulate --model weather.json --length 365 --n 10 --out years.csv"
}

func (c *markovSimulate) Run(g *globals) error {
	if err := c.checkExtent(); err != nil {
		return err
	}
	chain, err := c.load(g)
	lengths, tooLarge := c.lengths(1, 1)
	if err := cmp.Or(err, tooLarge); err != nil {
		return err
	}
	paths, err := chain.Simulate(g.seed(), lengths)
	if err != nil {
		return err
	}
	names := stateNames(chain)
	result := map[string]any{"states": names, "series": len(lengths), "length": lengths[0]}
	if c.Out == "" && g.JSON {
		err = datasets.WriteJSON(g.stdout, result, datasets.Layout{Offsets: paths.Offsets}, datasets.Result{Name: "paths", Values: paths.Values})
	} else {
		result["out"] = c.Out
		err = datasets.WriteResults(c.Out, g.stdout, datasets.Layout{Offsets: paths.Offsets},
			datasets.Result{Name: "states", Columns: simulatedColumns(chain.Names, "state", 1), Values: paths.Values, Integer: true, Labels: chain.States})
	}
	if err := cmp.Or(err, markovPaths(c.Plot, paths, names)); err != nil || c.Out == "" {
		return err
	}
	return g.report(result, fmt.Sprintf("Wrote %d series of %s to %s.", len(lengths), plural(lengths[0], "step"), c.Out))
}

func markovBars(path, title string, names []string, p []float64) error {
	if path == "" {
		return nil
	}
	if len(p) > mostShown {
		title += fmt.Sprintf(": the %d likeliest states", mostShown)
	}
	shown := markovLargest(p)
	return chart.Bars(path, title, "probability", pick(names, shown), pick(p, shown))
}

func markovPaths(path string, paths datasets.Series, names []string) error {
	if path == "" {
		return nil
	}
	panels := make([]chart.StatePanel, min(paths.Count(), chart.MaxPanels))
	for i := range panels {
		panels[i] = chart.StatePanel{Panel: chart.Panel{Title: fmt.Sprint("Series ", i), Data: paths.At(i)}, States: paths.At(i), Names: names, Symbols: names}
	}
	return chart.States(path, panels)
}

// markovLargest returns, in rising order, the places of the largest values that there is room to show.
func markovLargest(values []float64) []int {
	var places []int
	for i, value := range values {
		if len(places) < mostShown || value > values[places[len(places)-1]] {
			places = append(places[:min(len(places), mostShown-1)], i)
			slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
		}
	}
	slices.Sort(places)
	return places
}
