package kalman

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// runner does tasks on models of one shape. A series runs in the covariance form, then in the UD form if that
// leaves it in doubt, and last in the precise filter.
type runner struct {
	shape
	device   lanes.Runner
	programs lanes.Cache
	layouts  map[variant]*layout
	// usualLanes, unless it is 0, stands for the number of lanes in every job, so that no result depends on that number.
	usualLanes int
	memory     [2][]float64                // for the states of each pass
	forms      [Covariances + 1][]formKind // to try, by the spread that is wanted
	tails      tails
}

func newRunner(device lanes.Runner, s shape) *runner {
	r := &runner{shape: s, device: device, layouts: map[variant]*layout{}}
	for spread := range r.forms {
		r.forms[spread] = []formKind{covarianceKind, udKind}
		if Spread(spread) != MeansOnly && s.states+s.obsDim <= mostForUD {
			r.forms[spread] = []formKind{udKind}
		}
	}
	return r
}

// batch is a task on some lanes, and its results by lane.
type batch struct {
	variant
	data   Data
	series []int                        // by lane; a series may be in several
	model  func(lane int, m *laneModel) // sets the system of m
	future Data                         // the steps of a forecast, by series

	ssm.Scores
	results   [forecastSpreadSlot + 1]datasets.Series // by slot
	gradients [partIDs]datasets.Series
	squares   []float64 // see squaresField
	faint     []bool    // that the start is all that float64 could not follow
}

// load gives m a lane's model.
func (r *runner) load(b *batch, lane int, m *laneModel) {
	b.model(lane, m)
	m.begin(r.unknowns)
}

// mostForUD is the most states and observed values for which the UD form costs little more than the other.
// Such a model gets it at once if variances are wanted, since it gives each its own digits.
const mostForUD = 10

func (r *runner) run(ctx context.Context, b *batch) error {
	if err := r.allocate(b); err != nil {
		return err
	}
	pending := lists.Range(len(b.series))
	for _, b.form = range r.forms[b.spread] {
		if len(pending) == 0 {
			break
		}
		var err error
		if pending, err = r.attempt(ctx, b, pending); err != nil {
			return err
		}
	}
	err := recur.Mend(r.device, b.results[:], pending, func() error {
		return parallel.Try(len(pending), func(i int) error { return b.runPrecisely(ctx, pending[i], r) })
	})
	if err != nil {
		return err
	}
	return r.spoilFailures(b)
}

func (r *runner) spoilFailures(b *batch) error {
	failed := recur.Failures(b.Scores)
	results := b.results[:]
	for id, gradient := range b.gradients {
		if b.task == gradientTask && b.wanted[id] && b.varying[id] {
			results = append(results, gradient)
		}
	}
	return recur.Mend(r.device, results, failed, func() error {
		for _, lane := range failed {
			b.spoil(lane)
		}
		return nil
	})
}

// allocate gives the results their sizes, in the memory that they have as far as it goes.
func (r *runner) allocate(b *batch) error {
	if b.spread < MeansOnly || b.spread > Covariances {
		return errors.New("unknown spread")
	}
	b.Scores, b.squares = recur.NewScores(len(b.series)), lists.Resized(b.squares, len(b.series))
	b.faint = make([]bool, len(b.series))
	steps := make([]int, len(b.series))
	for lane, series := range b.series {
		steps[lane] = b.data.Len(series)
	}
	var dims [len(b.results)]int
	spreadDim := func(n int) int { return [...]int{0, n, n * n}[b.spread] }
	switch b.task {
	case forecastTask:
		steps = recur.Lengths(b.future.Series)
		dims[forecastMeanSlot], dims[forecastSpreadSlot] = r.obsDim, spreadDim(r.obsDim)
		fallthrough
	case filterTask, smoothTask:
		dims[meanSlot], dims[spreadSlot] = r.states, spreadDim(r.states)
	}
	for slot, dim := range dims {
		if dim == 0 {
			b.results[slot] = datasets.Series{}
		} else if err := recur.Resize(&b.results[slot], steps, dim); err != nil {
			return err
		}
	}
	for id := range partIDs {
		if !b.wanted[id] || b.task != gradientTask {
			continue
		}
		rows := steps
		if !b.varying[id] {
			rows = slices.Repeat([]int{1}, len(steps))
		}
		if err := recur.Resize(&b.gradients[id], rows, r.words(id)); err != nil {
			return err
		}
	}
	return nil
}

// spoil sets to NaN what a lane's failure leaves undefined.
func (b *batch) spoil(lane int) {
	failure, from := b.Failures[lane], 0
	switch b.task {
	case filterTask:
		from = failure.Step
	case forecastTask:
		from = max(failure.Step-b.data.Len(b.series[lane]), 0)
	}
	for _, s := range b.results {
		recur.Spoil(s, lane, from)
	}
	for id := 0; id < len(b.gradients) && b.task == gradientTask; id++ {
		recur.Spoil(b.gradients[id], lane, 0)
	}
}

// pass is a pass of a job, with the names of its state.
type pass struct {
	lanes.Pass
	*layout
}

func (p pass) stateOf(i int) []float64 { return p.Final[i*p.words:][:p.words] }

func (p pass) doubts(i int) bool {
	word := p.find(doubtField)
	return word != nil && p.stateOf(i)[word.at] != 0
}

// compile returns the passes of a variant, for about that many lanes.
func (r *runner) compile(v variant, count int) []pass {
	if v.task != gradientTask {
		v.wanted = partFlags{}
	}
	variants := []variant{v}
	if v.task == smoothTask && v.spread == Variances { // The filter saves the same for both spreads.
		variants[0].spread = Covariances
	}
	if v.task == smoothTask || v.task == gradientTask {
		v.reverse = true
		variants = append(variants, v)
	}
	var steps []lanes.Step
	for _, v := range variants {
		steps = append(steps, lanes.Step{Key: v, Record: func(b *lanes.Builder) {
			r.layouts[v] = new(layout)
			(&program{algebra{Builder: b}, v, r.sizes, &r.shape, r.layouts[v]}).record()
		}})
	}
	if r.usualLanes > 0 {
		count = max(r.usualLanes, count/lanes.Many*lanes.Many)
	}
	var passes []pass
	for i, p := range r.programs.CompileAll(count, steps...) {
		passes = append(passes, pass{lanes.Pass{Program: p, Reverse: i > 0}, r.layouts[variants[i]]})
	}
	return passes
}

// attempt runs some lanes in the batch's form, and returns those that it leaves in doubt.
func (r *runner) attempt(ctx context.Context, b *batch, pending []int) (doubtful []int, err error) {
	const mostWords, fewestLanes = 1 << 22, 64 // of the states of a job
	v := b.variant
	if v.task == forecastTask {
		v.task, v.spread = likelihoodTask, MeansOnly
	}
	passes := r.compile(v, len(pending))
	size := max(mostWords/passes[0].words, fewestLanes) * lanes.JobScale(r.device)
	for len(pending) > 0 {
		some := pending
		if len(some) >= size+recur.FewLanes { // A last few would be cut into pieces, so their bits would depend on the size.
			some = some[:size]
		}
		pending = pending[len(some):]
		if err := r.begin(b, some, passes); err != nil {
			return nil, err
		}
		if err := r.execute(ctx, r.newJob(b, some, false), v, passes); err != nil {
			return nil, err
		}
		doubts := make([]bool, len(some))
		parallel.Spans(len(some), 100, func(from, to int) {
			for i := from; i < to; i++ {
				doubts[i] = !r.conclude(b, some[i], passes, i)
			}
		})
		if b.task == forecastTask {
			if err := r.goOn(ctx, b, some, passes[0], doubts); err != nil {
				return nil, err
			}
		}
		for i, lane := range some {
			if doubts[i] || b.Failures[lane] != nil && b.form != udKind {
				doubtful = append(doubtful, lane)
			}
		}
	}
	return doubtful, nil
}

// begin gives the passes a state for each of some lanes, and fills it if the lanes carry their own models.
func (r *runner) begin(b *batch, some []int, passes []pass) (err error) {
	for i := range passes {
		if r.memory[i], err = memory.Reuse("the work on these series", r.memory[i], len(some)*passes[i].words); err != nil {
			return err
		}
		passes[i].Final = r.memory[i]
		if r.shared == nil {
			passes[i].Initial = r.memory[i]
		}
	}
	if r.shared != nil {
		return nil
	}
	parallel.Spans(len(some), 10*passes[0].words, func(from, to int) {
		var m laneModel
		for i := from; i < to; i++ {
			r.load(b, some[i], &m)
			for _, p := range passes {
				state := p.stateOf(i)
				copy(state, p.Program.Initial[0])
				for f := range p.fields {
					p.fields[f].fill(state, &m)
				}
			}
		}
	})
	return nil
}

// newJob returns the streams of some lanes: of their data, or of the steps that follow it.
func (r *runner) newJob(b *batch, some []int, future bool) lanes.Job {
	data, series := b.data, lists.Pick(b.series, some)
	if future {
		data = b.future
	}
	job := lanes.Job{Lengths: make([]int, len(some)), Streams: make([]lanes.Stream, slots)}
	for i, s := range series {
		job.Lengths[i] = data.Len(s)
	}
	stream := func(s datasets.Series, of []int) lanes.Stream {
		return lanes.Stream{Values: s.Values, Starts: lists.Pick(s.Offsets, of)}
	}
	for slot, s := range b.results {
		job.Streams[slot] = stream(s, some)
	}
	job.Streams[observationSlot], job.Streams[inputSlot] = stream(data.Series, series), stream(data.Inputs, series)
	for part, steps := range b.data.Varying {
		id, starts := part.id(), make([]int, len(some))
		for i, s := range series {
			starts[i] = steps.Offsets[s%steps.Count()]
			if future {
				starts[i] += b.data.Len(s)
			}
		}
		job.Streams[varyingSlots+int(id)] = lanes.Stream{Values: steps.Values, Starts: starts}
		if b.form == udKind && part.isCovariance() {
			var m laneModel
			b.model(some[0], &m)
			job.Streams[factoredSlots+int(id)] = lanes.Stream{Values: m.factoredNoise(id, steps, b.exact), Starts: starts}
		}
		if b.wanted[id] {
			job.Streams[gradientSlots+int(id)] = stream(b.gradients[id], some)
		}
	}
	return job
}

// conclude reads a lane's score and gradient from the passes' states at place i. It reports whether they can be trusted.
func (r *runner) conclude(b *batch, lane int, passes []pass, i int) bool {
	forward, last := passes[0], passes[len(passes)-1]
	trusted := !forward.doubts(i) && !last.doubts(i)
	b.faint[lane] = false
	twice, failed := recur.ReadTally(forward.stateOf(i))
	if failed >= 0 {
		b.fail(lane, b.failureAt(b.series[lane], failed))
		return trusted
	}
	b.LogLikelihoods[lane], b.Failures[lane] = twice/2, nil
	b.squares[lane] = forward.stateOf(i)[forward.find(squaresField).at]
	if s := forward.solution(forward.stateOf(i)); !s.plain() {
		var m laneModel
		r.load(b, lane, &m)
		b.LogLikelihoods[lane] += s.logVolume(countTrue(m.diffuse))
		b.faint[lane] = trusted && !s.trusted(&m, b.varying[partT])
	}
	for id := range partIDs {
		if b.task == gradientTask && b.wanted[id] && !b.varying[id] {
			f, gradient := last.find(gradientField(id)), b.gradients[id].At(lane)
			for row := range f.rows {
				copy(gradient[row*f.cols:], f.row(last.stateOf(i), row))
			}
		}
	}
	return trusted && !b.faint[lane]
}

func (b *batch) fail(lane int, failure *ssm.Failure) {
	b.LogLikelihoods[lane], b.Failures[lane] = math.Inf(-1), failure
}
