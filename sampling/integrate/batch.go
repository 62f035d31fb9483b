package integrate

import (
	"context"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
)

// batcher sends lanes to the device a batch at a time. Lanes are
// joined one by one, so the size of a batch does not change a result.
type batcher struct {
	item, firstItem int // the next block's number, and the first since the pilot runs
	done, forecast  int // evaluations
	stepsAtOnce     int
	waiting         []lane
}

// extend brings each group up to its quota for n evaluations.
func (r *run) extend(ctx context.Context, n int) error {
	// The largest terms of a thousand blocks are the tail's, and as many lanes keep many cores busy.
	const wanted, shortest, longest = 1024, 4, 1024
	const fewestAtOnce, mostWords = 256, 1 << 22
	p := r.program
	block := min(max(n/p.points/wanted, shortest), longest)
	length := block
	if len(p.Calls) == 0 { // or else a step may take any time
		length *= (min(p.Length(max(n-r.done, 2)/p.points, wanted), longest)-1)/block + 1
	}
	for group := range r.design.groups() {
		quota := r.design.quota(group, n)
		for first := int(r.tally.groups[group].n); first < quota; first += length {
			r.waiting = append(r.waiting, lane{group, first, min(length, quota-first)})
			if len(r.waiting) < min(max(r.stepsAtOnce/length, fewestAtOnce), mostWords/len(p.State)) {
				continue
			}
			if err := r.flush(ctx, block); err != nil {
				return err
			}
		}
	}
	return r.flush(ctx, block)
}

// flush runs the waiting lanes, and sizes the next batch to last about as long as a progress bar can wait.
func (r *run) flush(ctx context.Context, block int) error {
	const patience = 100 * time.Millisecond
	if len(r.waiting) == 0 {
		return nil
	}
	p, steps, began := r.program, 0, time.Now()
	p.Clear()
	for _, l := range r.waiting {
		item := r.item + p.Rows()
		state := p.Add((l.steps + block - 1) / block)
		p.place.begin(state, item, block, l.steps)
		p.begin(state, l)
	}
	words := p.Rows() * p.Slots[0].Dim
	p.tops = slices.Grow(p.tops[:0], words)[:words]
	if err := p.Run(ctx, r.device, p.tops); err != nil {
		return err
	}
	watches := r.watches()
	for i, l := range r.waiting {
		state := p.Lane(i)
		if err := r.fault(state); err != nil {
			return err
		}
		r.tally.add(l, p.sums, state)
		r.tally.extend(l.group, p.least.of(state), p.most.of(state))
		for k, w := range watches {
			w.add(p.watched[k], l.steps, state)
			w.longest = max(w.longest, min(l.steps, block))
		}
		floats.Add(r.ends[:], p.ends.of(state))
		steps += l.steps
	}
	for k, w := range watches {
		w.addTops(p.tops[k:], len(watches))
	}
	r.item, r.done, r.waiting = r.item+p.Rows(), r.done+steps*p.points, r.waiting[:0]
	r.stepsAtOnce = int(float64(steps) * float64(patience) / float64(time.Since(began)+time.Microsecond))
	if r.Progress != nil {
		r.Progress(r.spent+r.done, max(r.forecast, r.spent+r.done))
	}
	return nil
}
