//go:build gpu

package cuda

import (
	"cmp"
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
	graph   driver.Graph
}

func (d *device) Compile(calls []kernels.Call) (kernels.Program, error) {
	var launches [][]source.Launch
	scratch := 0
	for _, call := range calls {
		lowered, words, err := source.Lower(d.target, call)
		if err != nil {
			return nil, err
		}
		launches, scratch = append(launches, lowered), max(scratch, words)
	}
	p, err := d.capture(launches, scratch)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (d *device) capture(calls [][]source.Launch, scratch int) (*program, error) {
	p, err := d.prepare(calls, scratch)
	if err != nil {
		return nil, err
	}
	if err := d.do(func() (err error) {
		p.graph, err = driver.Capture(d.stream, func() error { return p.launch(slices.Concat(calls...)) })
		return err
	}); err != nil {
		p.scratch.Free()
		return nil, err
	}
	return p, nil
}

// prepare returns a program that can launch its calls, but has no graph.
func (d *device) prepare(calls [][]source.Launch, scratch int) (_ *program, err error) {
	p, all := &program{device: d, calls: calls}, slices.Concat(calls...)
	if p.scratch, err = d.alloc(scratch); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.scratch.Free()
		}
	}()
	if err := p.findBuffers(all); err != nil {
		return nil, err
	}
	if err := d.load(all); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) findBuffers(launches []source.Launch) error {
	p.buffers = []*buffer{p.scratch}
	for _, l := range launches {
		for _, arg := range l.Args {
			if arg.Len == 0 || arg.Buffer == nil {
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
		pointers, args := make([]cu.DevicePtr, len(l.Args)), make([]unsafe.Pointer, len(l.Args))
		for i, arg := range l.Args {
			if args[i] = unsafe.Pointer(&pointers[i]); arg.Len > 0 {
				b, _ := arg.Buffer.(*buffer)
				pointers[i] = cmp.Or(b, p.scratch).at(arg.Offset)
			}
		}
		if err := p.device.functions[l.Source].Launch(l.Blocks, 1, 1, l.Threads, 1, 1, l.SharedBytes, p.device.stream, args); err != nil {
			return err
		}
	}
	return nil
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
	times, stream := make([]time.Duration, len(p.calls)), p.device.stream
	return times, p.do(func() (err error) {
		events := make([]cu.Event, len(p.calls)+1)
		for i := range events {
			if events[i], err = cu.MakeEvent(cu.DefaultEvent); err != nil {
				return err
			}
			defer func() { err = cmp.Or(err, cu.DestroyEvent(&events[i])) }()
		}
		// A run of the graph keeps the GPU busy while the launches queue up behind it,
		// so that the events time the kernels and not the host.
		err = cmp.Or(p.graph.Launch(stream), events[0].Record(stream))
		for i, launches := range p.calls {
			err = cmp.Or(err, p.launch(launches), events[i+1].Record(stream))
		}
		err = cmp.Or(err, p.device.wait())
		for i := 0; i < len(times) && err == nil; i++ {
			var milliseconds float64
			milliseconds, err = events[i].Elapsed(events[i+1])
			times[i] = time.Duration(milliseconds * float64(time.Millisecond))
		}
		return err
	})
}

func (p *program) Free() {
	if p.scratch.start != 0 {
		p.device.release(p.graph.Destroy)
		p.scratch.Free()
	}
}
