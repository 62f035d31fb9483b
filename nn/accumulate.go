package nn

import "github.com/mote/mote/kernels"

// accumulator holds the sums of the gradient and the loss over the parts of a batch.
type accumulator struct {
	memory kernels.Buffer
	// start and add take a run's results into the sums, and finish adds the sums to a run's.
	start, add, finish kernels.Program
	started            bool
}

func newAccumulator(device kernels.Device, results kernels.Span) (a *accumulator, err error) {
	a = new(accumulator)
	if a.memory, err = device.Alloc(results.Len); err != nil {
		return nil, err
	}
	call := func(k kernels.Kernel, in, out kernels.Span) []kernels.Call {
		return []kernels.Call{{Kernel: k, In: []kernels.Span{in}, Out: []kernels.Span{out}}}
	}
	sums := kernels.Whole(a.memory)
	for program, calls := range map[*kernels.Program][]kernels.Call{
		&a.start:  call(kernels.Affine{Len: sums.Len, Scale: 1}, results, sums),
		&a.add:    call(kernels.Accumulate{Len: sums.Len}, results, sums),
		&a.finish: call(kernels.Accumulate{Len: sums.Len}, sums, results),
	} {
		if *program, err = device.Compile(calls); err != nil {
			a.free()
			return nil, err
		}
	}
	return a, nil
}

func (a *accumulator) free() {
	free(a.start, a.add, a.finish)
	a.memory.Close()
}

// Accumulate computes the gradient and the loss of the present inputs, and keeps them
// for the next [Trainer.Step] to add to its own. So a batch can be taken in parts, if
// the loss is scaled to each part's share. Only the first call allocates.
func (t *Trainer) Accumulate() error {
	if t.sums == nil {
		sums, err := newAccumulator(t.device, t.span(t.results))
		if err != nil {
			return err
		}
		t.sums = sums
	}
	if err := t.Run(); err != nil {
		return err
	}
	if t.sums.started {
		return t.sums.add.Run()
	}
	t.sums.started = true
	return t.sums.start.Run()
}

// Discard forgets what [Trainer.Accumulate] has kept since the last step.
func (t *Trainer) Discard() {
	if t.sums != nil {
		t.sums.started = false
	}
}

// addSums completes the gradient and the loss of a step.
func (t *Trainer) addSums() error {
	if t.sums == nil || !t.sums.started {
		return nil
	}
	t.Discard()
	return t.sums.finish.Run()
}
