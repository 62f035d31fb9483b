package integrate

import (
	"context"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// batcher sends lanes to the device a batch at a time. Lanes are
// joined one by one, so the size of a batch does not change a result.
type batcher struct {
	item, firstItem int // the next lane's number, and the first since the pilot runs
	done, forecast  int // evaluations
	stepsAtOnce     int
	waiting         []lane
	lengths         []int
	states          []float64
}

// extend brings each group up to its quota for n evaluations.
func (r *run) extend(ctx context.Context, n int) error {
	// A thousand lanes keep many cores busy, and their largest terms are the tail's.
	const wanted, shortest, longest = 1024, 4, 1024
	const fewestAtOnce, mostWords = 256, 1 << 22
	length := min(max(n/r.program.points/wanted, shortest), longest)
	for group := range r.design.groups() {
		quota := r.design.quota(group, n)
		for first := int(r.tally.groups[group].n); first < quota; first += length {
			r.waiting = append(r.waiting, lane{group, first, min(length, quota-first)})
			if len(r.waiting) < min(max(r.stepsAtOnce/length, fewestAtOnce), mostWords/len(r.program.State)) {
				continue
			}
			if err := r.flush(ctx); err != nil {
				return err
			}
		}
	}
	return r.flush(ctx)
}

// flush runs the waiting lanes, and sizes the next batch to last about as long as a progress bar can wait.
func (r *run) flush(ctx context.Context) error {
	const patience = 100 * time.Millisecond
	if len(r.waiting) == 0 {
		return nil
	}
	p, width, steps, began := r.program, len(r.program.State), 0, time.Now()
	r.lengths, r.states = r.lengths[:0], r.states[:0]
	for i, l := range r.waiting {
		r.lengths, r.states = append(r.lengths, l.steps), append(r.states, p.Initial[0]...)
		p.item.of(r.states[i*width:])[0] = float64(r.item + i)
		p.begin(r.states[i*width:], l)
	}
	err := lanes.Run(ctx, r.device, lanes.Job{Lengths: r.lengths, Passes: []lanes.Pass{{Program: p.Program, Initial: r.states, Final: r.states}}})
	if err != nil {
		return err
	}
	watches := r.watches()
	for i, l := range r.waiting {
		state := r.states[i*width:][:width]
		if err := r.fault(state); err != nil {
			return err
		}
		r.tally.add(l, p.sums, state)
		for _, w := range watches {
			w.add(l.steps, state)
		}
		floats.Add(r.ends[:], p.ends.of(state))
		steps += l.steps
	}
	r.item, r.done, r.waiting = r.item+len(r.waiting), r.done+steps*p.points, r.waiting[:0]
	r.stepsAtOnce = int(float64(steps) * float64(patience) / float64(time.Since(began)+time.Microsecond))
	if r.Progress != nil {
		r.Progress(r.spent+r.done, max(r.forecast, r.spent+r.done))
	}
	return nil
}
