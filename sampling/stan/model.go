package stan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/stan/internal/eval"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// MaxElements bounds the numbers of the parameters, and those of the transformed parameters and generated quantities.
const MaxElements = lanes.MaxWords / 4

// Options are those of [Program.Bind].
type Options struct {
	Seed uint64 // of the draws in transformed data
	// Print gets each line that the program prints, from any goroutine but one at a time. With none, print does nothing.
	Print func(line string)
	// Note, if set, is told of each size that the data lacks, and that is taken from an array.
	Note func(format string, args ...any)
}

// Model is a program with its data. It is an [mcmc.Model], whose draws are the parameters. It is safe for concurrent use.
type Model struct {
	program          *Program
	data             *eval.Run // after transformed data
	dim, transformed int       // how many free numbers and transformed parameters there are
	names, generated []string
	warnings         []advice.Warning

	// A nil routine is interpreted.
	density            *trace.Routine
	report, quantities *trace.Routine
	jacobian           bool
	halting            *trace.Routine  // or nil if the density cannot halt
	reasons            map[int32]error // by the place that halts
	*interpreter
}

// Interpreted is the kind of the warning that a part of a program has no lane code, and so runs slowly and only on a CPU.
const Interpreted advice.Kind = "interpreted"

// Bind checks the data against its declarations, runs transformed data, and compiles the other blocks.
// The context also ends any later work that is interpreted.
func (p *Program) Bind(ctx context.Context, values datasets.Variables, o Options) (*Model, error) {
	var printing sync.Mutex
	var write func(line string)
	if o.Print != nil {
		write = func(line string) {
			printing.Lock()
			defer printing.Unlock()
			o.Print(line)
		}
	}
	r := p.checked.NewRun(ctx, write)
	r.Stream = &trace.Stream{Seed: o.Seed, Purpose: uint32(philox.TransformedData)}
	m := &Model{program: p, data: r, jacobian: true, reasons: map[int32]error{}, interpreter: newInterpreter(r, o.Seed)}
	if o.Note == nil {
		o.Note = func(string, ...any) {}
	}
	read := false
	err := r.Try(func() {
		r.ReadData(values, o.Note)
		read = true
		r.Block(syntax.TransformedData)
		m.names = declaredNames(r, syntax.Parameters)
		m.generated = declaredNames(r, syntax.TransformedParameters, syntax.GeneratedQuantities)
		m.dim, m.transformed = r.Dim(), len(elementsOf(r, syntax.TransformedParameters))
	})
	if err != nil && read {
		return nil, m.withMissing(err)
	} else if err != nil {
		return nil, err
	}
	var errs [3]error
	m.report, errs[0] = m.compile("the parameters' bounds", m.dim, func(r *eval.Run, x []trace.Scalar) *trace.Routine {
		return r.Vector(constrain(r, x))
	})
	if errs[0] == nil {
		m.density, errs[1] = m.compileDensity()
	}
	if errs[0] == nil && errs[1] == nil {
		m.quantities, errs[2] = m.compile("the generated quantities", len(m.names), func(r *eval.Run, x []trace.Scalar) *trace.Routine {
			r.Generating = true
			return r.Vector(generate(r, x, r.Block))
		})
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, m.withMissing(err)
	}
	return m, nil
}

// withMissing adds to an error about a NaN where the data has some.
func (m *Model) withMissing(err error) error {
	if err == nil || !strings.Contains(err.Error(), "NaN") {
		return err
	}
	if names := m.data.Missing(); names != nil {
		return fmt.Errorf("%w; the data has no number at %s, so drop or fill in what is missing", err, phrase.List(names))
	}
	return err
}

func declaredNames(r *eval.Run, blocks ...syntax.Block) (names []string) {
	for _, block := range blocks {
		r.Declare(block)
		r.Elements(block, func(_ *trace.Scalar, name func() string) {
			if len(names) == MaxElements {
				r.Rejectf("a draw would have more than %d numbers; make the large variables local, inside braces", MaxElements)
			}
			names = append(names, name())
		})
	}
	return names
}

// compile returns nil for what must be interpreted.
func (m *Model) compile(what string, inputs int, record func(r *eval.Run, x []trace.Scalar) *trace.Routine) (routine *trace.Routine, err error) {
	r := m.data.Fork()
	err = r.Try(func() { routine = record(r, r.Reset(inputs)) })
	if errors.Is(err, library.ErrDynamic) {
		m.warnings = append(m.warnings, advice.Warnf(Interpreted, "%w, so mote interprets %s, which is slow and needs a CPU", err, what))
		return nil, nil
	}
	maps.Copy(m.reasons, r.Reasons)
	if r.Effect != trace.Zero {
		m.warnings = append(m.warnings, advice.Warnf(Interpreted, "The program prints each time that it computes %s, which is slow and needs a CPU.", what))
	}
	return routine, err
}

func (m *Model) compileDensity() (*trace.Routine, error) {
	return m.compile("the log-density", m.dim, func(r *eval.Run, x []trace.Scalar) *trace.Routine {
		all := summands(r, x, m.jacobian)
		m.halting = haltingOf(r)
		return r.Total(all)
	})
}

func elementsOf(r *eval.Run, blocks ...syntax.Block) (all []trace.Scalar) {
	for _, block := range blocks {
		r.Elements(block, func(x *trace.Scalar, _ func() string) { all = append(all, *x) })
	}
	return all
}

// constrain returns the parameters at a point.
func constrain(r *eval.Run, point []trace.Scalar) []trace.Scalar {
	r.Constrain(point)
	return elementsOf(r, syntax.Parameters)
}

// summands returns those of the log-density at a point.
func summands(r *eval.Run, point []trace.Scalar, jacobian bool) []trace.Scalar {
	r.Constrain(point)
	r.Block(syntax.TransformedParameters)
	r.Block(syntax.Model)
	all := r.Terms
	r.At(0)
	for _, failure := range r.Failures {
		all = append(all, r.Select(failure, eval.Impossible, trace.Zero))
	}
	if jacobian {
		all = append(all, r.Jacobians...)
	}
	return append(all, r.Effect)
}

// generate returns the transformed parameters, the generated quantities, for each a number that is 0 unless they are rejected,
// and the place that halts the run or 0.
func generate(r *eval.Run, parameters []trace.Scalar, last func(syntax.Block)) []trace.Scalar {
	r.Declare(syntax.Parameters)
	r.Elements(syntax.Parameters, func(x *trace.Scalar, _ func() string) { *x, parameters = parameters[0], parameters[1:] })
	r.Block(syntax.TransformedParameters)
	early := len(r.Failures)
	last(syntax.GeneratedQuantities)
	all := elementsOf(r, syntax.TransformedParameters, syntax.GeneratedQuantities)
	r.At(0)
	return append(all, r.Sum(r.Failures[:early]), r.Sum(append(r.Failures, r.Effect)), r.Halting())
}

// generateKnown is [generate] for the interpreter, in which a rejection ends the run.
func generateKnown(r *eval.Run, parameters []trace.Scalar) []trace.Scalar {
	return generate(r, parameters, r.Attempt)
}

// Dim returns how many unconstrained numbers the parameters have. It is 0 for a program that only generates.
func (m *Model) Dim() int { return m.dim }

// Names names the elements of the parameters, in CmdStan's order.
func (m *Model) Names() []string { return m.names }

// GeneratedNames names the elements of the transformed parameters and the generated quantities.
func (m *Model) GeneratedNames() []string { return m.generated }

// Parameters returns the names of the parameters.
func (m *Model) Parameters() []string { return m.program.names(syntax.Parameters) }

// Warnings returns what a user should know before sampling.
func (m *Model) Warnings() []advice.Warning { return m.warnings }

// LogDensity implements [mcmc.Model].
func (m *Model) LogDensity(t *lanes.Total, x lanes.Array) {
	if m.density == nil {
		m.interpretDensity(t, x, m.jacobian)
		return
	}
	m.density.AddTo(t, x)
}

// Report returns the parameters at a point.
func (m *Model) Report(b *lanes.Builder, x lanes.Array) lanes.Array {
	if m.report == nil {
		return m.interpret(b, nil, x, len(m.names), constrain)
	}
	return m.report.Record(b, nil, x)
}

// Generate returns the transformed parameters and the generated quantities of a row that [Model.Report] gave.
// If the program rejects it, the generated quantities are NaN, and so are the transformed parameters if they were the cause.
// The last number is a code for [Model.HaltedDraw], or 0.
func (m *Model) Generate(b *lanes.Builder, r *lanes.Random, parameters lanes.Array) lanes.Array {
	var row lanes.Array
	n := len(m.generated)
	if m.quantities == nil {
		row = m.interpret(b, r, parameters, n+3, generateKnown)
	} else {
		row = m.quantities.Record(b, r, parameters)
	}
	result := b.NewArray(1, n+1)
	result.View(lanes.I(0), lanes.I(0), 1, n).Fill(func(_, i lanes.Index) lanes.Value {
		rejected := b.Select(b.Below(b.Number(i), float64(m.transformed)), row.Get(lanes.I(n)), row.Get(lanes.I(n+1)))
		return b.Select(b.Equals(rejected, 0), row.Get(i), b.Const(math.NaN()))
	})
	code := row.Get(lanes.I(n + 2))
	result.Put(lanes.I(n), b.Select(lanes.IsNaN(code), b.Const(0), code))
	return result
}

// WithoutJacobian returns the density of the constrained parameters, whose mode does not depend on how they are transformed.
func (m *Model) WithoutJacobian() mcmc.Model {
	plain := *m
	plain.jacobian, plain.warnings, plain.reasons = false, slices.Clone(m.warnings), maps.Clone(m.reasons)
	plain.density, _ = plain.compileDensity() // It has compiled before, so only the context can end it. The interpreter then says so.
	return &plain
}

// Unconstrain returns the point at which the parameters have some values. It has NaN for each parameter that has none.
func (m *Model) Unconstrain(values datasets.Variables) (point []float64, err error) {
	r := m.data.Fork()
	err = r.Try(func() { point = r.Unconstrain(values) })
	return point, err
}

// Explain returns why the program rejects a point, or nil.
func (m *Model) Explain(point []float64) error {
	if len(point) != m.dim {
		return fmt.Errorf("the point has %d numbers, and the parameters need %d", len(point), m.dim)
	}
	r := m.data.Fork()
	return m.withMissing(r.Try(func() { summands(r, trace.Consts(point), true) }))
}

// ExplainDraw implements [mcmc.Explainer]. It takes other random numbers than the draw did, which differ with each attempt.
func (m *Model) ExplainDraw(parameters []float64, attempt int) error {
	err := m.generateAgain(parameters, attempt)
	if _, rejected := errors.AsType[library.Rejection](err); !rejected {
		return nil
	}
	return err
}

func (m *Model) generateAgain(parameters []float64, attempt int) error {
	r := m.data.Fork()
	r.Silence()
	r.Stream = &trace.Stream{Purpose: uint32(philox.Interpreted), Item: attempt}
	return r.Try(func() { generate(r, trace.Consts(parameters), r.Block) })
}
