//go:build gpu

package cuda

import (
	"cmp"
	"errors"
	"slices"
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

type program struct {
	device  *device
	calls   [][]source.Launch
	scratch *buffer
	buffers []*buffer // all that it uses
	weights []*frozen
	graph   driver.Graph
}

func (d *device) Compile(calls []kernels.Call) (kernels.Program, error) {
	if err := d.verifyNetworks(); err != nil {
		return nil, err
	}
	launches, scratch, err := source.Lower(d.target, calls)
	if err != nil {
		return nil, err
	}
	p, err := d.newProgram(launches, scratch)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) nodes(launches []source.Launch) (nodes []driver.Node) {
	for i, after := range source.Dependencies(launches) {
		l := launches[i]
		nodes = append(nodes, driver.Node{
			Function: p.device.functions[l.Source], Blocks: l.Blocks, Threads: l.Threads, SharedBytes: l.SharedBytes, Args: p.pointers(l), After: after,
		})
	}
	return nodes
}

func (p *program) pointers(l source.Launch) []cu.DevicePtr {
	pointers := make([]cu.DevicePtr, len(l.Args))
	for i, arg := range l.Args {
		if f, ok := arg.Buffer.(*source.Frozen); ok {
			pointers[i] = p.device.frozen[keyOf(f)].start()
		} else if arg.Len > 0 {
			b, _ := arg.Buffer.(*buffer)
			pointers[i] = cmp.Or(b, p.scratch).at(arg.Offset)
		}
	}
	return pointers
}

// newProgram loads the kernels of some calls, and makes their graph.
func (d *device) newProgram(calls [][]source.Launch, scratch int) (_ *program, err error) {
	p, all := &program{device: d, calls: calls}, slices.Concat(calls...)
	if p.scratch, err = d.alloc(scratch); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.free()
		}
	}()
	if err := p.findBuffers(all); err != nil {
		return nil, err
	}
	weights := frozenIn(all)
	if err := d.load(slices.Concat(all, packsOf(weights))); err != nil {
		return nil, err
	}
	if p.weights, err = d.freeze(weights); err != nil {
		return nil, err
	}
	if err := d.do(func() (err error) {
		p.graph, err = driver.NewGraph(p.nodes(all))
		return err
	}); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) findBuffers(launches []source.Launch) error {
	p.buffers = []*buffer{p.scratch}
	for _, l := range launches {
		for _, arg := range l.Args {
			if _, stored := arg.Buffer.(*source.Frozen); stored || arg.Len == 0 || arg.Buffer == nil {
				continue
			}
			b, ok := arg.Buffer.(*buffer)
			if !ok || b.device != p.device {
				return kernels.ErrForeign
			}
			if !slices.Contains(p.buffers, b) {
				p.buffers = append(p.buffers, b)
			}
		}
	}
	return nil
}

func (p *program) launch(launches []source.Launch) error {
	for _, l := range launches {
		if err := p.device.start(l, p.pointers(l)...); err != nil {
			return err
		}
	}
	return nil
}

// start puts a launch on the device's own stream.
func (d *device) start(l source.Launch, pointers ...cu.DevicePtr) error {
	args := make([]unsafe.Pointer, len(pointers))
	for i := range args {
		args[i] = unsafe.Pointer(&pointers[i])
	}
	return d.functions[l.Source].Launch(l.Blocks, 1, 1, l.Threads, 1, 1, l.SharedBytes, d.stream, args)
}

func (p *program) do(calls func() error) error {
	if slices.ContainsFunc(p.buffers, func(b *buffer) bool { return b.start == 0 }) {
		return kernels.ErrFreed
	}
	return p.device.do(calls)
}

func (p *program) Run() error {
	return p.do(func() error { return p.graph.Launch(p.device.stream) })
}

// Profile launches the kernels one by one, with an event between calls.
func (p *program) Profile() ([]time.Duration, error) {
	times := make([]time.Duration, len(p.calls))
	return times, p.do(func() (err error) {
		events := make([]cu.Event, len(p.calls)+1)
		for i := range events {
			if events[i], err = cu.MakeEvent(cu.DefaultEvent); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, cu.DestroyEvent(&events[i])) }()
		}
		if err := p.launchBetween(events); err != nil {
			return err
		}
		for i := range times {
			milliseconds, err := events[i].Elapsed(events[i+1])
			if err != nil {
				return err
			}
			times[i] = time.Duration(milliseconds * float64(time.Millisecond))
		}
		return nil
	})
}

// launchBetween runs the graph first, which keeps the GPU busy while the launches
// queue up behind it, so that the events time the kernels and not the host.
func (p *program) launchBetween(events []cu.Event) error {
	if err := p.graph.Launch(p.device.stream); err != nil {
		return err
	}
	for i, launches := range slices.Concat([][]source.Launch{nil}, p.calls) {
		if err := p.launch(launches); err != nil {
			return err
		}
		if err := events[i].Record(p.device.stream); err != nil {
			return err
		}
	}
	return p.device.wait()
}

func (p *program) Close() {
	if p.scratch.start != 0 {
		p.device.release(p.graph.Destroy)
		p.free()
	}
}

func (p *program) free() {
	p.scratch.Close()
	for _, f := range p.weights {
		p.device.leave(f)
	}
}
