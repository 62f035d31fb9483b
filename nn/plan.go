package nn

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"gorgonia.org/gorgonia"

	"github.com/mote/mote/kernels"
)

// Plan is a graph compiled for a device, with its own copy of the weights unless they are stored ones.
// Its memory is one buffer: the weights, the inputs, and an arena for all else.
type Plan struct {
	graph  *Graph
	slots  map[*gorgonia.Node]*slot
	memory kernels.Span
	layout *layout
	stored bool // its weights are
	// The first computes the outputs. A trainer has two more, for its norm and its update, and a pullback has one.
	programs []kernels.Program
	names    []string // of each call's kernel
}

// Compile returns a plan that computes the outputs and the graph's carried inputs.
func Compile(device kernels.Device, g *Graph, weights *Weights, outputs ...Value) (*Plan, error) {
	if !g.usable("output", outputs...) {
		return nil, g.err
	}
	d, err := g.draft(weights, nodesOf(outputs))
	if err != nil {
		return nil, err
	}
	return d.finish(device)
}

// draft is a plan that can still take more steps and fixed slots.
type draft struct {
	*lowered
	graph     *Graph
	weights   *Weights
	constants map[*gorgonia.Node][]float32
	end       int // of the fixed slots
}

func (g *Graph) draft(weights *Weights, roots gorgonia.Nodes) (*draft, error) {
	if weights == nil {
		return nil, errors.New("there are no weights: make them with NewWeights")
	}
	for _, c := range g.carries {
		roots = append(roots, c.input.node, c.next.node)
	}
	l, err := g.lower(roots)
	if err != nil {
		return nil, err
	}
	d := &draft{lowered: l, graph: g, weights: weights, constants: maps.Clone(g.constants), end: len(weights.values)}
	indices := map[*slot]int{}
	for _, p := range g.params {
		if s := l.slots[g.byName[p.Name].node]; s != nil {
			i, err := weights.find(p.Name, p.Shape)
			if err != nil {
				return nil, err
			}
			indices[s] = i
		}
	}
	if weights.stored != nil {
		d.useStored(indices)
	} else {
		for s, i := range indices {
			s.fixed, s.offset = true, weights.offsets[i]
		}
	}
	for _, input := range l.inputs {
		if s := l.slots[input]; s != nil && !s.fixed {
			*s = *d.reserve(s.length)
		}
	}
	for _, c := range g.carries {
		l.copy(l.slots[c.input.node], l.slots[c.next.node])
	}
	return d, nil
}

func (d *draft) reserve(length int) *slot {
	s := &slot{length: length, offset: d.end, fixed: true, kept: true}
	d.end += aligned(length)
	return s
}

// finish compiles the steps, as separate programs on the two sides of each cut.
func (d *draft) finish(device kernels.Device, cuts ...int) (*Plan, error) {
	d.markForNext(device.Traits().Cache)
	buffer, err := device.Alloc(arrange(d.steps, d.end, device.Traits()))
	if err != nil {
		return nil, err
	}
	p := &Plan{graph: d.graph, slots: d.slots, layout: d.weights.layout, memory: kernels.Whole(buffer)}
	for _, s := range d.steps {
		p.names = append(p.names, s.kernel.Name())
	}
	calls, first := d.calls(p.memory), 0
	for _, end := range append(cuts, len(calls)) {
		program, err := device.Compile(calls[first:end])
		if err != nil {
			p.Close()
			return nil, err
		}
		p.programs, first = append(p.programs, program), end
	}
	if p.stored = d.weights.stored != nil; !p.stored {
		err = p.SetWeights(d.weights)
	}
	for node, values := range d.constants {
		if s := p.slots[node]; s != nil && err == nil {
			err = p.span(s).Write(values)
		}
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// SetWeights replaces the plan's weights by others of the same parameters.
func (p *Plan) SetWeights(w *Weights) error { return p.write(0, w) }

func (p *Plan) write(offset int, w *Weights) error {
	if w == nil || !w.Fits(p.layout.params) {
		return errors.New("these weights are of another network")
	}
	if p.stored || w.stored != nil {
		return errStored
	}
	return p.memory.Buffer.Write(offset, w.values)
}

// Set fills an input. An input that the outputs do not depend on is ignored.
func (p *Plan) Set(input Value, values []float32) error {
	if input.graph != p.graph || input.node.Op() != nil {
		return errors.New("only an input of the plan's graph can be set")
	}
	if s := p.slots[input.node]; s != nil {
		return p.span(s).Write(values)
	}
	return nil
}

// Run computes the outputs. It allocates nothing.
func (p *Plan) Run() error { return p.programs[0].Run() }

// Get copies an output or an input into dst.
func (p *Plan) Get(v Value, dst []float32) error {
	s := p.slots[v.node]
	if s == nil || !s.kept {
		return errors.New("only an output or an input of the plan can be read")
	}
	return p.span(s).Read(dst)
}

// Compute runs the plan, and copies an output into dst.
func (p *Plan) Compute(v Value, dst []float32) error {
	if err := p.Run(); err != nil {
		return err
	}
	return p.Get(v, dst)
}

func (p *Plan) span(s *slot) kernels.Span { return p.memory.Slice(s.offset, s.length) }

// KernelTime is the time that a run spends in one kind of kernel.
type KernelTime struct {
	Kernel string
	Calls  int
	Time   time.Duration
}

// Profile runs the plan once, and returns the time of each kind of kernel, longest first.
func (p *Plan) Profile() ([]KernelTime, error) {
	var times []time.Duration
	for _, program := range p.programs {
		more, err := program.Profile()
		if err != nil {
			return nil, err
		}
		times = append(times, more...)
	}
	var profile []KernelTime
	for call, t := range times {
		i := slices.IndexFunc(profile, func(k KernelTime) bool { return k.Kernel == p.names[call] })
		if i < 0 {
			i, profile = len(profile), append(profile, KernelTime{Kernel: p.names[call]})
		}
		profile[i].Calls++
		profile[i].Time += t
	}
	slices.SortStableFunc(profile, func(a, b KernelTime) int { return cmp.Compare(b.Time, a.Time) })
	return profile, nil
}

// Close frees the plan's device memory.
func (p *Plan) Close() {
	free(p.programs...)
	p.memory.Buffer.Close()
}

func free(programs ...kernels.Program) {
	for _, program := range programs {
		if program != nil {
			program.Close()
		}
	}
}

func nodesOf(values []Value) (nodes gorgonia.Nodes) {
	for _, v := range values {
		nodes = append(nodes, v.node)
	}
	return nodes
}
