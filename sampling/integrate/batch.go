package integrate

import (
	"context"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/parallel"
)

// extend brings each group up to its quota for n evaluations, a batch of lanes at a time.
// Lanes are joined one by one, so the size of a batch does not change a result.
func (r *run) extend(ctx context.Context, n int) error {
	// The largest terms of a thousand lanes are the tail's, and as many keep many cores busy.
	// Enough lanes to fill a GPU grow longer, since one core joins them all.
	const wanted, plenty = 1024, 1 << 15
	const shortest, usual, longest = 4, 1 << 10, 1 << 14
	const fewestAtOnce, mostWords = 256, 1 << 22
	units := len(r.program.units)
	length := min(max(n/wanted, shortest)/units, max(n/plenty/units, usual), longest)
	var batch []lane
	for group := range r.design.groups() {
		quota := r.design.quota(group, n)
		for first := int(r.tally.groups[group].n); first < quota; first += length {
			batch = append(batch, lane{group, first, min(length, quota-first)})
			if len(batch) < min(max(r.stepsAtOnce/length, fewestAtOnce), mostWords/len(r.program.State)) {
				continue
			}
			if err := r.runBatch(ctx, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return r.runBatch(ctx, batch)
}

// runBatch runs some lanes, and sizes the next batch to last about as long as a progress bar can wait.
func (r *run) runBatch(ctx context.Context, batch []lane) error {
	const patience = 100 * time.Millisecond
	if len(batch) == 0 {
		return nil
	}
	p, began := r.program, time.Now()
	p.Reset(len(batch))
	for _, l := range batch {
		p.Add(l.steps)[0] = float64(r.item)
		r.item++
	}
	parallel.Spans(len(batch), 10*len(p.State), func(from, to int) {
		for i := from; i < to; i++ {
			p.begin(p.Lane(i), batch[i])
		}
	})
	if err := p.Run(ctx, r.device); err != nil {
		return err
	}
	monitors := r.monitors()
	for i, l := range batch {
		state := p.Lane(i)
		if err := r.fault(state); err != nil {
			return err
		}
		r.tally.add(l, p.sums, p.extremes, state)
		for k, m := range monitors {
			m.add(&p.monitored[k], l.steps*len(p.units), state)
		}
		floats.Add(r.ends[:], p.ends.of(state))
	}
	r.done += p.Rows() * len(p.units)
	r.stepsAtOnce = int(float64(p.Rows()) * float64(patience) / float64(time.Since(began)+time.Microsecond))
	if r.Progress != nil {
		r.Progress(r.spent+r.done, max(r.forecast, r.spent+r.done))
	}
	return nil
}
