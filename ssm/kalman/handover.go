package kalman

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// A diffuse or vague start would put the textbook in doubt at once. So another form takes the
// head of each series, until the data has pinned the state down, and hands its state over for
// the tail. A smoother hands its own back.

// vagueness is how many times the noises' variances a vague prior's is.
const vagueness = 1e3

// pinned returns the variance below which a vague start is over, or 0 if the start is not vague.
func (m Model) pinned() float64 {
	if m.diffuse() {
		return infiniteAbove
	}
	if v := mat.Max(m.known()) / vagueness; v > m.largestNoise() {
		return v
	}
	return 0
}

// tooVague reports whether the prior would put reflections in doubt once the state is pinned down. A series
// that ends sooner would pass, with the rounding of the prior's deviations in those of what it has observed.
func (m Model) tooVague() bool {
	return mat.Max(m.known()) > mostCancelled*mostCancelled*m.largestNoise()
}

func (m Model) largestNoise() float64 {
	return max(mat.Max(m.ProcessNoise), mat.Max(m.ObservationNoise))
}

// toState returns the covariance of z with the state.
func (f factored) toState() *mat.Dense {
	var c mat.Dense
	c.Apply(func(i, _ int, v float64) float64 { return f.variances[i] * v }, f.root.T())
	return &c
}

// handOver runs a job whose passes are the textbook's.
func (e *Engine) handOver(ctx context.Context, job lanes.Job, tail variant) error {
	v := tail
	if v.form = factors; (!e.small() || len(job.Lengths) < recur.FewLanes) && slices.Contains(e.forms(v.task), reflections) {
		v.form = reflections
	}
	heads, states, err := e.runHeads(ctx, job, v)
	if err != nil {
		return err
	}
	n, tails := e.states, slices.Clone(job.Lengths)
	job.Passes = slices.Clone(job.Passes)
	for lane := range heads {
		f, doubt := states(lane), 0.0
		if f.doubtful || f.largest() > infiniteAbove {
			doubt, heads[lane], tails[lane] = 1, 0, 0
		}
		var covariance mat.Dense
		covariance.Mul(f.root, f.toState())
		state := slices.Concat(f.tally, []float64{doubt}, padded(covariance.RawMatrix().Data, n))
		state = append(state, make([]float64, len(job.Passes[0].Program.State)-len(state)-n)...)
		job.Passes[0].Initial = append(append(job.Passes[0].Initial, state...), f.mean...)
	}
	if err := e.execute(ctx, during(job, heads, tails, job.Passes...), tail); err != nil || v.task < smooth {
		return err
	}
	passes, reverse := e.passes(v, len(heads)), job.Passes[1]
	for lane := range heads {
		passes[1].Initial = append(passes[1].Initial, states(lane).handBack(recur.StateOf(reverse, reverse.Final, lane), v)...)
	}
	return lanes.Run(ctx, e.device, during(job, make([]int, len(heads)), heads, passes...))
}

// runHeads lengthens each head until it is long enough, or would be most of its series, and
// returns their last states. A smoother must run the same program here as later, since
// rounding decides what z stands for where a covariance is singular.
func (e *Engine) runHeads(ctx context.Context, job lanes.Job, v variant) (heads []int, last func(lane int) factored, err error) {
	pass, heads := lanes.Pass{Program: e.programs.Get(e.suited(v, len(job.Lengths)))}, make([]int, len(job.Lengths))
	var states []float64
	for lane := range heads {
		states = append(states, job.First(pass, lane)...)
	}
	pass.Initial, pass.Final = states, states
	last = func(lane int) factored { return e.factored(recur.StateOf(pass, states, lane), v.form) }
	most := max(lanes.MaxTemporaryWords/max(job.TemporaryWords(), 1), 1)
	for more := min((e.states-1)/e.seen+2, most); err == nil; more = min(slices.Max(heads), most) {
		done, longest := slices.Clone(heads), slices.Max(heads)
		for lane, steps := range job.Lengths {
			if pinned := e.pinned[job.Model(lane)]; pinned > 0 && last(lane).largest() > pinned &&
				heads[lane] == longest && 4*(longest+more) <= 3*steps {
				heads[lane] += more
			}
		}
		if slices.Equal(done, heads) {
			break
		}
		err = lanes.Run(ctx, e.device, during(job, done, heads, pass))
	}
	return heads, last, err
}

// handBack turns the last state of the textbook's reverse pass into a first one for the head's form.
// It may put the former in doubt.
func (f factored) handBack(last []float64, v variant) (state []float64) {
	n, toState := len(f.mean), f.toState()
	if v.spread != MeansOnly {
		peaks, information := last[1:], unpadded(last[1+n:], n)
		var later mat.Dense
		later.Product(toState, information, toState.T())
		later.Sub(mat.NewDiagDense(len(f.variances), f.variances), &later)
		root, variances := recur.LDL(&later)
		for i, terms := range f.variances {
			for k, c := range toState.RawRowView(i) {
				terms += c * c * peaks[k]
			}
			if !(variances[i]*mostCancelled >= terms) {
				last[0] = 1
			}
		}
		if v.form == reflections {
			root.Apply(func(_, j int, factor float64) float64 { return factor * math.Sqrt(variances[j]) }, root)
			state = append([]float64{0}, recur.Flat(root)...)
		} else if state = slices.Concat(recur.Flat(root), variances, []float64{1}); v.task == expect {
			root.Mul(f.root, root)
			state = append(state, recur.Flat(root)...)
		}
	}
	z := make([]float64, len(f.variances))
	addProduct(z, toState, last[len(last)-n:])
	return append(state, z...)
}

// during returns the job on some steps of each lane.
func during(job lanes.Job, from, to []int, passes ...lanes.Pass) lanes.Job {
	pieces := make([]recur.Piece, len(from))
	for lane := range pieces {
		pieces[lane] = recur.Piece{Lane: lane, From: from[lane], To: to[lane]}
	}
	return recur.Cut(job, pieces, passes...)
}
