package hmm

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
)

// One iteration of Baum-Welch (sections III.C and V.B). The E step adds up γ and ξ over all the series, and the M step sets
//
//	π(i) ∝ Σ γ₁(i)      Aᵢⱼ ∝ Σₜ ξₜ(i, j)
//
// and each state's emission to its likeliest for the observations weighted by γ.

// laneStatistics is the front of a backward pass's state.
type laneStatistics struct {
	transitions lanes.Array // Σₜ ξₜ(i, j)/Aᵢⱼ, which spares a product for each pair at each step
	emission    lanes.Array
	earliest    lanes.Array // γ₁, once the pass has ended
}

func (p *program) declareStatistics() laneStatistics {
	return laneStatistics{p.zeros(p.states, p.states), p.zeros(p.emission.statistics(p.states)), p.zeros(1, p.states)}
}

// summedWords returns how many words of those add up over time.
func (m Model) summedWords() int {
	rows, cols := m.Emission.statistics(len(m.Start))
	return len(m.Start)*len(m.Start) + rows*cols
}

// countTransitions adds a step's ξ to a lane's statistics. The last step of a series has none.
func (p *program) countTransitions(sums laneStatistics, alpha, r lanes.Array) {
	const largestLog = 600 // of a term that can be summed. Only a transition below 1e-260 gives more.
	hasNext := p.State(1, 1, lanes.Filled(1, p.Encode(0)))
	alpha = p.ScaledBy(alpha, hasNext.Get(first))
	hasNext.Put(first, p.One())
	p.eachTransition(func(i, j lanes.Index) {
		sum := sums.transitions.At(i, j)
		if p.semiring == scaled {
			sums.transitions.Set(i, j, p.MulAdd(alpha.Get(i), r.Get(j), sum))
		} else {
			sums.transitions.Set(i, j, p.Add(sum, p.Exp(p.Min(p.Add(alpha.Get(i), r.Get(j)), p.Const(largestLog)))))
		}
	})
}

// addProducts adds to each element of sums the product of two factors.
func (p *program) addProducts(sums lanes.Array, factors func(i, j lanes.Index) (x, y lanes.Value)) {
	p.For(sums.Rows, func(i lanes.Index) {
		p.Each(sums.Cols, func(j lanes.Index) {
			x, y := factors(i, j)
			sums.Set(i, j, p.MulAdd(x, y, sums.At(i, j)))
		})
	})
}

// statistics is the expected counts of all the series, under one model.
type statistics struct {
	model              Model
	columns            []column // for the floors of Gaussians
	logLikelihood      float64
	failure            error
	start, transitions *mat.Dense
	emission           *mat.Dense // its statistics, or a row of counts for each symbol

	// The M step sets these.
	warnings  []advice.Warning
	collapsed int // the most directions in which one Gaussian is held at its floor
}

func (f *fitter) newStatistics(m Model) *statistics {
	k := len(m.Start)
	rows, cols := m.Emission.statistics(k)
	if c, ok := m.Emission.(Categorical); ok {
		rows = c.symbols()
	}
	return &statistics{
		model: m, columns: f.columns,
		start: mat.NewDense(1, k, nil), transitions: mat.NewDense(k, k, nil), emission: mat.NewDense(max(rows, 1), cols, nil),
	}
}

// chunkWords is about the most that a chunk of lanes may leave to be added up. A CPU's job is one chunk, and a GPU's is several.
const chunkWords = 1 << 23

// eStep returns the statistics of some of the engine's models. Each pair of a model and a series is a lane.
func (f *fitter) eStep(ctx context.Context, models []int) ([]*statistics, error) {
	all := make([]*statistics, len(f.models))
	for _, i := range models {
		all[i] = f.newStatistics(f.models[i])
	}
	var series, laneModels, ends []int // ends is of the job's chunks
	words, held, last := 0, 0, len(f.order)*len(models)-1
	for i := range last + 1 {
		series = append(series, f.order[i/len(models)])
		laneModels = append(laneModels, models[i%len(models)])
		words += f.models[0].summedWords() + f.posteriors.Dim*f.batch.Lengths[series[len(series)-1]]
		// A chunk takes whole vectors of lanes, unless each is huge.
		if i < last && (words <= chunkWords || len(series)%lanes.TeamUnit != 0 && words <= 32*chunkWords) {
			continue
		}
		ends, held, words = append(ends, len(series)), held+words, 0
		// Only many lanes have the layout, and so the bits, of any larger number.
		if many := min(ends[0], last-i) >= lanes.Many; many && held < chunkWords*lanes.JobScale(f.device) {
			continue
		}
		b := f.batch.only(series)
		b.Models = laneModels
		if err := f.addLanes(ctx, all, b, ends); err != nil {
			return nil, err
		}
		series, laneModels, ends, held = nil, nil, nil, 0
	}
	for _, i := range models {
		all[i].transitions.MulElem(all[i].transitions, f.models[i].Transition)
	}
	return all, nil
}

func (f *fitter) addLanes(ctx context.Context, all []*statistics, b batch, ends []int) error {
	if f.posteriors.Dim > 0 {
		if err := b.attach(resultSlot, &f.posteriors, f.states); err != nil {
			return err
		}
	}
	scores, states, err := f.run(ctx, b, counting, scaled)
	if err != nil {
		return err
	}
	pairs, summed := f.states*f.states, f.models[0].summedWords()
	for lane, state := range states {
		s := all[b.Models[lane]]
		s.logLikelihood += scores.LogLikelihoods[lane]
		if failure := scores.Failures[lane]; failure != nil && s.failure == nil {
			s.failure = fmt.Errorf("cannot fit %w", &ssm.SeriesError{Series: b.series[lane], Failure: failure})
		}
		floats.Add(s.transitions.RawMatrix().Data, state[:pairs])
		floats.Add(s.emission.RawMatrix().Data[:summed-pairs], state[pairs:summed])
		floats.Add(s.start.RawRowView(0), state[summed:][:f.states])
	}
	for from := 0; f.posteriors.Dim > 0 && len(ends) > 0; from, ends = ends[0], ends[1:] {
		f.countSymbols(all, b, f.posteriors.Offsets[from], f.posteriors.Offsets[ends[0]])
	}
	return nil
}

// countSymbols adds the posterior of some steps to the counts of their symbols. It works in parts that
// depend only on the data, so that neither the device nor the number of threads changes a bit.
func (f *fitter) countSymbols(all []*statistics, b batch, from, to int) {
	const leastSteps = 1 << 14
	k, symbols, offsets := f.states, f.models[0].shape().size, f.posteriors.Offsets
	size := leastSteps + 16*symbols*len(all)
	parts := make([][]float64, (to-from+size-1)/size)
	parallel.Each(len(parts), func(part int) {
		parts[part] = make([]float64, len(all)*symbols*k)
		for at, end := from+part*size, min(from+(part+1)*size, to); at < end; {
			lane := sort.SearchInts(offsets, at+1) - 1
			counts, rest := parts[part][b.Models[lane]*symbols*k:], b.data.At(b.series[lane])[at-offsets[lane]:]
			for _, symbol := range rest[:min(len(rest), end-at)] {
				if symbol >= 0 && symbol < float64(symbols) {
					floats.Add(counts[int(symbol)*k:][:k], f.posteriors.Values[at*k:][:k])
				}
				at++
			}
		}
	})
	for _, part := range parts {
		for model, s := range all {
			if s != nil {
				floats.Add(s.emission.RawMatrix().Data, part[model*symbols*k:][:symbols*k])
			}
		}
	}
}

func (s *statistics) mStep() Model {
	m := s.model
	m.Start = s.normalise(s.start, mat.NewDense(1, len(m.Start), m.Start), neverSeen).RawRowView(0)
	m.Transition = s.normalise(s.transitions, m.Transition, "is never left, so its transitions are not estimated")
	m.Emission = m.Emission.mStep(s)
	return m
}

// unvisited is an expected count that says nothing.
const unvisited = 1e-12

const neverSeen = "is never observed, so its emission is not estimated"

func (s *statistics) warn(kind advice.Kind, state int, trouble string) {
	warning := advice.Warnf(kind, "state %s %s", s.model.Name(state), trouble)
	if !slices.ContainsFunc(s.warnings, func(w advice.Warning) bool { return w.Error() == warning.Error() }) {
		s.warnings = append(s.warnings, warning)
	}
}

// normalise turns rows of counts into probabilities. Where there are none it keeps the old row, and warns of that trouble.
func (s *statistics) normalise(counts mat.Matrix, old *mat.Dense, trouble string) *mat.Dense {
	rows := mat.DenseCopyOf(counts)
	for i := range old.RawMatrix().Rows {
		if row := rows.RawRowView(i); floats.Sum(row) > unvisited {
			floats.Scale(1/floats.Sum(row), row)
		} else {
			copy(row, old.RawRowView(i))
			s.warn(ssm.Unobserved, i, trouble)
		}
	}
	return rows
}
