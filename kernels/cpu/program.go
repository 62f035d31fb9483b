package cpu

import (
	"time"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// program implements [kernels.Program].
type program struct {
	team     *team
	job      job
	calls    int
	operands map[*buffer]bool // the caller's buffers
	owned    []*buffer

	// Scratch memory is allocated last, when its size is known.
	shared, private           simd.Addr
	sharedWords, privateWords int // the second is for each worker
}

// Compile implements [kernels.Compiler].
func (d *Device) Compile(calls []kernels.Call) (kernels.Program, error) {
	p := &program{team: d.team, operands: map[*buffer]bool{}}
	c := &compiler{Set: d.set, device: d, program: p, threads: d.team.size, pixelLists: map[tiling]simd.Addr{}}
	for _, call := range calls {
		if c.compile(call); c.err != nil {
			break
		}
		p.calls++
	}
	p.shared = c.alloc(p.sharedWords + c.threads*p.privateWords)
	p.private = p.shared.Plus(p.sharedWords)
	if c.err != nil {
		p.Free()
		return nil, c.err
	}
	return p, nil
}

func (p *program) Run() error { return p.run(nil) }

func (p *program) Profile() ([]time.Duration, error) {
	times := make([]time.Duration, p.calls)
	return times, p.run(times)
}

func (p *program) run(times []time.Duration) error {
	for b := range p.operands {
		if b.mapping == nil {
			return kernels.ErrFreed
		}
	}
	if p.owned == nil {
		return kernels.ErrFreed
	}
	p.job.run++
	p.team.post(p.job)
	for _, phase := range p.job.phases {
		var start time.Time
		if times != nil {
			start = time.Now()
		}
		phase.join(p.job.run, 0, p.team.size)
		if times != nil {
			times[phase.call] += time.Since(start)
		}
	}
	return nil
}

func (p *program) Free() {
	for _, b := range p.owned {
		b.Free()
	}
	p.owned = nil
}
