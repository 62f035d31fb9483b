package cpu

import (
	"time"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// program implements [kernels.Program].
type program struct {
	threads  *threads
	job      *job
	calls    int
	operands map[*buffer]bool // the caller's buffers
	owned    []*buffer

	// Scratch memory is allocated last, when its size is known.
	banks        [2]bank
	private      simd.Addr
	privateWords int // for each worker
}

// Compile implements [kernels.Compiler].
func (d *Device) Compile(calls []kernels.Call) (kernels.Program, error) {
	p := &program{threads: d.threads, job: d.threads.newJob(), operands: map[*buffer]bool{}}
	c := &compiler{Set: d.set, device: d, program: p, threads: d.threads.size, pixelLists: map[tiling]simd.Addr{}}
	for i, call := range calls {
		if i+1 < len(calls) && c.canJoin(call, calls[i+1]) {
			c.deferred = &call
		} else {
			c.compile(call)
			c.deferred = nil
		}
		if c.err != nil {
			break
		}
		p.calls++
	}
	first, second := &p.banks[0], &p.banks[1]
	first.start = c.alloc(first.words + second.words + d.threads.workers*p.privateWords)
	second.start = first.start.Plus(first.words)
	p.private = second.start.Plus(second.words)
	if c.err != nil {
		p.Close()
		return nil, c.err
	}
	return p, nil
}

func (p *program) Run() error {
	if err := p.check(); err != nil {
		return err
	}
	p.job.Run()
	return nil
}

// Profile makes each phase a job of its own, so that no two overlap.
func (p *program) Profile() ([]time.Duration, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	times := make([]time.Duration, p.calls)
	for _, each := range p.job.phases {
		alone := p.threads.newJob(p.threads.newPhase(each.items, each.work))
		start := time.Now()
		alone.Run()
		times[each.call] += time.Since(start)
	}
	return times, nil
}

func (p *program) check() error {
	for b := range p.operands {
		if b.mapping == nil {
			return kernels.ErrFreed
		}
	}
	if p.owned == nil {
		return kernels.ErrFreed
	}
	return nil
}

func (p *program) Close() {
	for _, b := range p.owned {
		b.Close()
	}
	p.owned = nil
}
