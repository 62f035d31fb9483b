package chart

import "math"

// MaxRecorded is how many names of a run a [Recorder] should follow.
const MaxRecorded = 2048

const (
	maxChains      = 8   // that are drawn one by one
	tracePixels    = 400 // across a trace, about
	maxDivergences = 256 // whose values are kept
	recordedValues = 1 << 23
)

// Recorder keeps what a plot of Markov chains needs, in about 100 MB at most however large the run.
type Recorder struct {
	chains, draws, done int
	stride              int    // of the draws in a trace's chains
	poolStride          int    // of the draws of all chains in its pool
	diverged            []bool // by pixel
	divergences, every  int    // how many have come, and the stride of those kept
	traces              []trace
}

// trace is what is kept of one name.
type trace struct {
	column       int         // in a row
	chains       [][]float64 // the first few
	pool         []float64   // if there are more: a sample of all,
	lower, upper []float64   // and the range of all in each pixel
	divergent    []float64
}

// NewRecorder returns a recorder of some columns of a run of this size.
func NewRecorder(columns []int, chains, draws int) *Recorder {
	r := &Recorder{chains: chains, draws: draws, every: 1, diverged: make([]bool, min(draws, tracePixels))}
	r.traces = make([]trace, len(columns))
	share, shown := min(recordedValues/2/max(1, len(r.traces)), 1<<16), min(chains, maxChains)
	r.stride, r.poolStride = 1+(shown*draws-1)/share, 1+(chains*draws-1)/share
	for i := range r.traces {
		t := &r.traces[i]
		t.column, t.chains = columns[i], make([][]float64, shown)
		for chain := range t.chains {
			t.chains[chain] = make([]float64, 0, 1+draws/r.stride)
		}
		if chains > maxChains {
			t.pool = make([]float64, 0, share)
			for range r.diverged {
				t.lower, t.upper = append(t.lower, math.Inf(1)), append(t.upper, math.Inf(-1))
			}
		}
	}
	return r
}

// Add takes the next draws of every chain, as [chain][draw][width]. A row's
// element divergent is not zero if its transition diverged.
func (r *Recorder) Add(values []float64, draws, width, divergent int) {
	for chain := range r.chains {
		for i := range draws {
			row, draw := values[(chain*draws+i)*width:][:width], r.done+i
			pixel := draw * len(r.diverged) / r.draws
			if row[divergent] != 0 {
				r.diverged[pixel] = true
				r.addDivergence(row)
			}
			if chain < maxChains && draw%r.stride == 0 {
				for name := range r.traces {
					t := &r.traces[name]
					t.chains[chain] = append(t.chains[chain], row[t.column])
				}
			}
			if r.chains > maxChains {
				r.addToAll(row, pixel, (chain*(r.draws|1)+draw)%r.poolStride == 0)
			}
		}
	}
	r.done += draws
}

func (r *Recorder) addToAll(row []float64, pixel int, pooled bool) {
	for name := range r.traces {
		t := &r.traces[name]
		x := row[t.column]
		if x < t.lower[pixel] {
			t.lower[pixel] = x
		}
		if x > t.upper[pixel] {
			t.upper[pixel] = x
		}
		if pooled {
			t.pool = append(t.pool, x)
		}
	}
}

// addDivergence keeps an even sample, by dropping every other one when it is full.
func (r *Recorder) addDivergence(row []float64) {
	r.divergences++
	if r.divergences%r.every != 0 {
		return
	}
	full := r.divergences == maxDivergences*r.every
	for name := range r.traces {
		t := &r.traces[name]
		t.divergent = append(t.divergent, row[t.column])
		if full {
			kept := t.divergent
			for i := range len(kept) / 2 {
				kept[i] = kept[2*i+1]
			}
			t.divergent = kept[:len(kept)/2]
		}
	}
	if full {
		r.every *= 2
	}
}
