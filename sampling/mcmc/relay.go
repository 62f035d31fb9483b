package mcmc

import "slices"

// relay passes a copy of each block to a goroutine, so that the chains run on while it is summarised and written.
type relay struct {
	take    func(Block) error
	values  []float64
	pending chan error // or nil
}

func (r *relay) pass(b Block) error {
	const mostWords = 1 << 20 // A larger block keeps all the cores busy by itself.
	if err := r.wait(); err != nil {
		return err
	} else if len(b.Values) > mostWords {
		return r.take(b)
	}
	r.values = append(slices.Grow(r.values[:0], len(b.Values)), b.Values...)
	b.Values = r.values
	pending := make(chan error, 1)
	r.pending = pending
	go func() { pending <- r.take(b) }()
	return nil
}

// wait returns the outcome of the last block.
func (r *relay) wait() (err error) {
	if r.pending != nil {
		err = <-r.pending
	}
	r.pending = nil
	return err
}
