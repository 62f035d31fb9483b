package forecast

import (
	"context"
	"math/bits"

	"github.com/mote/mote/kernels/lanes"
)

// programKey is all that a program's code depends on.
type programKey struct {
	shape             shape
	columns, drifting int  // of a row, and of those the drifting regressors
	differenced       bool // the rows are differences, for the Chandrasekhar recursions
	gaps              int  // the columns that such a row has first, one for each gap
	writes            bool // each step's innovations
}

func (e *Engine) compile(k programKey) *lanes.Program {
	e.compiling.Lock()
	defer e.compiling.Unlock()
	return e.programs.Compile(lanes.Step{Key: k, Record: func(b *lanes.Builder) {
		if k.differenced {
			recordChandrasekhar(b, k)
		} else {
			recordFilter(b, k)
		}
	}}, lanes.Many)
}

// key returns the cheapest program that gives a fit's likelihood, or with writes its innovations too.
func (f *fit) key(writes bool) programKey {
	k := programKey{shape: f.process.shape(), columns: f.regressors() + 1, drifting: f.series.drifting, writes: writes}
	gaps := f.series.gaps()
	if gaps > 0 { // Powers of two keep the programs few.
		gaps = 1 << bits.Len(uint(gaps-1))
	}
	// A gap costs about as much as a direction of the diffuse start, which differences spare.
	if _, ok := f.process.lags(); !ok || writes || gaps > k.shape.diffuse() {
		return k
	}
	k.differenced, k.gaps = true, gaps
	if s, ok := k.shape.(arimaShape); ok {
		s.Differences, s.SeasonalDifferences = 0, 0
		k.shape = s
	}
	return k
}

// batch runs one program on some fits, at any points. It gathers lanes until they make a job.
// Its first error stays, and [batch.flush] returns it.
type batch struct {
	programKey
	device  lanes.Runner
	program *lanes.Program
	fits    []*fit
	rows    []float64
	firsts  []int // by fit, its first row; and then the end
	release func()
	// take gets each lane's result, which lasts only for the call, with the fit's place and the tag that it was added with.
	take func(place, tag int, t tally, innovations []float64)

	places, tags, starts, lengths []int // by lane
	states, innovations           []float64
	err                           error
}

// newBatch lays out the rows of some fits. A program that writes runs to the end of each series, and that many steps further.
func (e *Engine) newBatch(k programKey, fits []*fit, ahead int) *batch {
	b := &batch{programKey: k, device: e.device, program: e.compile(k), fits: fits, firsts: []int{0}}
	for _, f := range fits {
		steps := f.series.span
		if k.writes {
			steps = len(f.series.values) + ahead
		}
		if design := f.series.design(f.model, steps); k.differenced {
			lags, _ := f.process.lags()
			b.rows = f.series.appendDifferences(b.rows, design, k.gaps, lags)
		} else {
			b.rows = f.series.appendRows(b.rows, design, steps)
		}
		b.firsts = append(b.firsts, len(b.rows)/(k.gaps+k.columns))
	}
	b.release, b.err = lanes.Keep(e.device, b.rows)
	return b
}

func (b *batch) close() {
	if b.release != nil {
		b.release()
	}
}

// add asks for the fit in some place to be run at a point.
func (b *batch) add(ctx context.Context, place int, x []float64, tag int) {
	const cachedWords, fewestLanes = 1 << 15, 32 // of a job
	words, first := len(b.program.State), len(b.places)*len(b.program.State)
	if len(b.states) < first+words {
		b.states = append(b.states, make([]float64, words)...)
	}
	state, parameters := b.states[first:], b.shape.words()
	b.fits[place].process.parameters(state[:parameters], x)
	state[parameters+begunWord] = 0
	b.places, b.tags = append(b.places, place), append(b.tags, tag)
	b.starts, b.lengths = append(b.starts, b.firsts[place]), append(b.lengths, b.firsts[place+1]-b.firsts[place])
	if len(b.places)%fewestLanes != 0 {
		return
	}
	if scale := lanes.JobScale(b.device); first >= cachedWords*scale*scale {
		_ = b.flush(ctx) // The last flush returns the error.
	}
}

// flush runs the lanes that have been added.
func (b *batch) flush(ctx context.Context) error {
	defer func() { b.places, b.tags, b.starts, b.lengths = b.places[:0], b.tags[:0], b.starts[:0], b.lengths[:0] }()
	if b.err != nil {
		return b.err
	}
	words, width := len(b.program.State), b.columns-b.drifting+1
	states := b.states[:len(b.places)*words]
	job := lanes.Job{
		Lengths: b.lengths,
		Streams: []lanes.Stream{{Values: b.rows, Starts: b.starts}},
		Passes:  []lanes.Pass{{Program: b.program, Initial: states, Final: states}},
	}
	written := []int{0}
	if b.writes {
		for i, n := range b.lengths {
			written = append(written, written[i]+n)
		}
		b.innovations = resized(b.innovations, written[len(b.lengths)]*width)
		job.Streams = append(job.Streams, lanes.Stream{Values: b.innovations, Starts: written[:len(b.lengths)]})
	}
	if b.err = lanes.Run(ctx, b.device, job); b.err != nil {
		return b.err
	}
	diffuse, parameters := b.shape.diffuse(), b.shape.words()
	if b.differenced {
		diffuse = b.gaps
	}
	for i, place := range b.places {
		t := tally{states[i*words+parameters : (i+1)*words], diffuse + width - 1, diffuse, b.fits[place].series.seen}
		var innovations []float64
		if b.differenced {
			t.seen = b.lengths[i]
		} else if b.writes {
			innovations = b.innovations[written[i]*width : written[i+1]*width]
		}
		b.take(place, b.tags[i], t, innovations)
	}
	return nil
}

// resized returns n zeros, in the memory of s if that has room.
func resized(s []float64, n int) []float64 { return append(s[:0], make([]float64, n)...) }

// grouped divides items by a key, in the order in which the keys first come.
func grouped[T any, K comparable](items []T, key func(T) K) (keys []K, groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		place, known := places[k]
		if !known {
			place, places[k] = len(keys), len(keys)
			keys, groups = append(keys, k), append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return keys, groups
}

// eachBatch calls do with a batch for each program that some fits need.
func (e *Engine) eachBatch(ctx context.Context, fits []*fit, writes bool, ahead int, do func(*batch)) error {
	keys, groups := grouped(fits, func(f *fit) programKey { return f.key(writes) })
	for i, k := range keys {
		b := e.newBatch(k, groups[i], ahead)
		do(b)
		err := b.flush(ctx)
		b.close()
		if err != nil {
			return err
		}
	}
	return nil
}
