package mcmc

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/diagnose"
)

// Generator is a [Model] with generated quantities, such as predictions. No chain depends
// on them, so they are computed afterwards, with a lane for each draw.
type Generator interface {
	GeneratedNames() []string
	// Generate returns them, from what the model reports of a draw.
	Generate(b *lanes.Builder, r *lanes.Random, reported lanes.Array) lanes.Array
}

// Explainer is a [Generator] that can say why it has generated NaN.
type Explainer interface {
	// ExplainDraw returns the cause, or nil if it finds none. Attempts are numbered from 0.
	ExplainDraw(reported []float64, attempt int) error
}

// Names names the values of a draw: what a model reports, and then what it generates.
func Names(m Model) []string {
	if g, ok := m.(Generator); ok {
		return slices.Concat(m.Names(), g.GeneratedNames())
	}
	return m.Names()
}

// Replay treats some draws as [Run] does its own: it adds the generated quantities, and summarises all.
// Each row has the model's Names and then the [StatNames]. Of the options, only Seed, Discard, Watch and Progress count.
func Replay(ctx context.Context, device lanes.Runner, m Model, draws Block, o Options) (*Result, error) {
	if draws.Width != len(m.Names())+len(StatNames) || len(draws.Values) != draws.Chains*draws.Draws*draws.Width {
		return nil, errors.New("the draws must have a value for each of the model's names and the statistics")
	}
	o.Chains, o.Draws = draws.Chains, draws.Draws
	o = o.WithDefaults(m)
	watch, done := o.Watch, 0
	o.Watch = func(b Block) error {
		done += b.Draws
		o.Progress(done, o.Draws)
		return watch(b)
	}
	c, err := newCollector(device, m, o)
	if err != nil {
		return nil, err
	}
	if err := c.compile(); err != nil {
		return nil, err
	}
	if err := c.add(ctx, draws); err != nil {
		return nil, err
	}
	return c.result(ctx, diagnose.Transitions{})
}

// collector completes the draws as they come, and passes them on.
type collector struct {
	Options
	device   lanes.Runner
	model    Model
	names    []string
	reported int // of the names
	monitor  *diagnose.Monitor
	// A step of the program reads a draw's chain, its number and what was reported, and writes what is generated.
	program       *lanes.Program
	done          int // draws of each chain
	in, out, rows []float64
	acceptances   []float64 // [chain][draw], if the monitor holds the draws

	halter    Halter    // or nil
	explainer Explainer // or nil
	attempts  int
	cause     error // of a NaN that was generated
}

func newCollector(device lanes.Runner, m Model, o Options) (*collector, error) {
	c := &collector{Options: o, device: device, model: m, names: Names(m), reported: len(m.Names())}
	c.explainer, _ = m.(Explainer)
	c.halter, _ = m.(Halter)
	newMonitor := diagnose.NewKeeper
	if o.Discard {
		newMonitor = diagnose.NewMonitor
	}
	c.monitor = newMonitor(c.names, o.Chains, o.Draws)
	if c.monitor.Err() == nil && c.monitor.Exact() && (o.Sampler == NUTS || o.Sampler == HMC) {
		c.acceptances = make([]float64, o.Chains*o.Draws)
	}
	return c, c.monitor.Err()
}

// compile makes the program, if anything is generated.
func (c *collector) compile() error {
	if len(c.names) == c.reported {
		return nil
	}
	c.program = lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) {
		row := b.Read(0, 1, 2+c.reported)
		random := b.NewRandom(c.Seed, uint32(philox.Generated), row.Get(first), row.Get(lanes.I(1)))
		b.Write(1, c.model.(Generator).Generate(b, random, part(row, 2, c.reported)))
	}}, lanes.Many)
	return c.program.Err()
}

// add takes the next draws of every chain.
func (c *collector) add(ctx context.Context, b Block) error {
	const cachedWords = 1 << 18
	if c.program == nil {
		return c.pass(b)
	}
	const fewestDraws, mostWords = 16, 1 << 21 // Fewer would fill no vectors, or leave the summary's cache lines part used.
	words := b.Chains * len(c.names)
	stretch := max(lanes.JobScale(c.device)*cachedWords/words, min(fewestDraws, mostWords/words), 1)
	for from := 0; from < b.Draws; from += stretch {
		whole, err := c.generate(ctx, b, from, min(stretch, b.Draws-from))
		if err != nil {
			return err
		}
		if err := c.pass(whole); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) pass(b Block) error {
	column := len(c.names) + slices.Index(StatNames, "accept_stat__")
	for i := 0; i < b.Chains*b.Draws && c.acceptances != nil; i++ {
		c.acceptances[i/b.Draws*c.Draws+c.done+i%b.Draws] = b.Values[i*b.Width+column]
	}
	c.done += b.Draws
	c.monitor.Add(b.Values, b.Draws, b.Width)
	return c.Watch(b)
}

// generate returns a stretch of a block, with the generated quantities before the statistics.
func (c *collector) generate(ctx context.Context, b Block, from, draws int) (Block, error) {
	count, generated := b.Chains*draws, len(c.names)-c.reported
	width := c.program.Slots[1].Dim
	source := func(i int) []float64 { return b.Values[(i/draws*b.Draws+from+i%draws)*b.Width:][:b.Width] }
	c.in = c.in[:0]
	for i := range count {
		c.in = append(c.in, float64(i/draws), float64(c.done+i%draws))
		c.in = append(c.in, source(i)[:c.reported]...)
	}
	out, err := memory.Reuse("the generated quantities", c.out, count*width)
	if err != nil {
		return b, err
	}
	c.out = out
	starts := spaced(count, 1, 0)
	err = lanes.Run(ctx, c.device, lanes.Job{
		Lengths: slices.Repeat([]int{1}, count), Passes: []lanes.Pass{{Program: c.program}},
		Streams: []lanes.Stream{{Values: c.in, Starts: starts}, {Values: out, Starts: starts}},
	})
	if err != nil {
		return b, err
	}
	whole := Block{Chains: b.Chains, Draws: draws, Width: b.Width + generated, Warmup: b.Warmup}
	c.rows = slices.Grow(c.rows[:0], count*whole.Width)[:count*whole.Width]
	failed := make([]bool, count)
	parallel.Spans(count, whole.Width, func(from, to int) {
		for i := from; i < to; i++ {
			row, own := c.rows[i*whole.Width:][:whole.Width], out[i*width:][:generated]
			copy(row, source(i)[:c.reported])
			copy(row[c.reported:], own)
			copy(row[len(c.names):], source(i)[c.reported:])
			failed[i] = math.IsNaN(floats.Sum(own)) && floats.HasNaN(own) // The sum is much the quicker.
		}
	})
	for i := range count {
		if code := out[i*width+width-1]; c.halter != nil && code != 0 {
			return b, c.halter.HaltedDraw(code, source(i)[:c.reported])
		} else if failed[i] {
			c.explain(source(i)[:c.reported])
		}
	}
	whole.Values = c.rows
	return whole, nil
}

// explain looks for the cause of a NaN. It tries few draws, since each is slow and a NaN may be meant.
func (c *collector) explain(reported []float64) {
	const mostAttempts = 16
	if c.explainer != nil && c.cause == nil && c.attempts < mostAttempts {
		c.cause = c.explainer.ExplainDraw(reported, c.attempts)
		c.attempts++
	}
}

func (c *collector) result(ctx context.Context, t diagnose.Transitions) (result *Result, err error) {
	result = &Result{Names: c.names}
	if !c.Discard {
		result.Draws = c.monitor.Draws()
	}
	t.Acceptances = c.acceptances
	result.Report, err = c.monitor.Report(ctx, t)
	if c.cause != nil {
		warning := advice.Warnf(diagnose.NotFinite, "The generated quantities of some draws failed, and are NaN: %w", c.cause)
		result.Warnings = slices.Insert(result.Warnings, 0, warning)
	}
	return result, err
}

// simulate is [Run] for a model with no parameter, which has only its generated quantities to draw.
func simulate(ctx context.Context, device lanes.Runner, m Model, o Options) (*Result, error) {
	b := Block{Chains: o.Chains, Draws: o.Draws, Width: len(StatNames)}
	values, err := memory.Floats("the draws", b.Chains*b.Draws*b.Width)
	if err != nil {
		return nil, err
	}
	b.Values = values
	return Replay(ctx, device, m, b, o)
}
