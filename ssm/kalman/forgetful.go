package kalman

import (
	"context"
	"encoding/binary"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/internal/recur"
)

// A model that forgets its start shrinks some diffuse or huge directions far faster than others, and the factors may
// then take a real one for rounding. They seldom do where the transition is sparse. So the head of such a series
// is also filtered precisely, once for each pattern of gaps, and the series is in doubt if the two differ.

const (
	headSteps = 3    // observed ones, for each state
	headError = 1e-7 // of a log-likelihood, a variance, or a mean in deviations
)

// forgetful reports whether the transition changes the volume of a start that is diffuse or huge. Trends and seasons keep it.
func (m Model) forgetful() bool {
	return m.diffuse() && changesVolume(m.amongDiffuse()) || m.hugePrior() && changesVolume(m.Transition)
}

func changesVolume(transition *mat.Dense) bool {
	logVolume, _ := mat.LogDet(transition)
	return !(math.Abs(logVolume) < 1e-6)
}

// hugePrior reports whether the noises' factors are so far below the prior's that careful sums could take them for traces.
func (m Model) hugePrior() bool {
	const mostPrior = 1e18 // times the noise. In deviations, that is a hundredth of the ratio that makes a trace
	if m.InitialCovariance == nil || !m.swamped() {
		return false
	}
	r, prior := m.respond(1), diagonalOf(m.known())
	for i := range m.sizes().seen {
		if noise := m.noiseOf(r, i); noise > 0 && floats.Dot(r.soon[i], prior) > mostPrior*noise {
			return true
		}
	}
	return false
}

// amongDiffuse returns the part of the transition that takes diffuse states to diffuse states.
func (m Model) amongDiffuse() *mat.Dense {
	states := slices.DeleteFunc(recur.Range(len(m.Diffuse)), func(i int) bool { return !m.Diffuse[i] })
	block := mat.NewDense(len(states), len(states), nil)
	block.Apply(func(i, j int, _ float64) float64 { return m.Transition.At(states[i], states[j]) }, block)
	return block
}

// fading returns the share by which a step shrinks the diffuse direction that fades fastest, beside the slowest.
func (m Model) fading() float64 {
	var eigen mat.Eigen
	if !eigen.Factorize(m.amongDiffuse(), mat.EigenNone) {
		return 0
	}
	least, most := math.Inf(1), 0.0
	for _, value := range eigen.Values(nil) {
		least, most = min(least, cmplx.Abs(value)), max(most, cmplx.Abs(value))
	}
	return least / most
}

// plainlyPins reports whether the values that a series has tell all the diffuse states apart, none faintly,
// and before any has faded far.
func (m Model) plainlyPins(series []float64) bool {
	_, units := m.loadings()
	for j, diffuse := range m.Diffuse {
		if !diffuse {
			units[j] = 0
		}
	}
	var basis [][]float64
	loadings, wanted := mat.DenseCopyOf(m.Observation), floats.Count(func(unit float64) bool { return unit > 0 }, units)
	fading, left := m.fading(), 1.0
	for y := range slices.Chunk(series, m.sizes().seen) {
		if !(left > faintBelow) {
			return false
		}
		for i := 0; i < len(y) && len(basis) < wanted; i++ {
			if math.IsNaN(y[i]) {
				continue
			}
			row := floats.MulTo(make([]float64, len(units)), loadings.RawRowView(i), units)
			if whole, rest := removeParts(row, basis); rest > math.Sqrt(faintBelow)*whole {
				floats.Scale(1/rest, row)
				basis = append(basis, row)
			} else if rest > traceBelow*whole {
				return false
			}
		}
		if len(basis) == wanted {
			return true
		}
		loadings.Mul(loadings, m.Transition)
		left *= fading
	}
	return false
}

// head returns the first steps of a series, and a key for its gaps there.
func (e *Engine) head(data Data, series int) (head Data, gaps []byte) {
	steps, observed := 0, 0
	for y := range slices.Chunk(data.At(series), e.seen) {
		if observed == headSteps*e.states {
			break
		}
		steps++
		for _, v := range y {
			if math.IsNaN(v) {
				gaps = append(gaps, 1)
			} else {
				gaps = append(gaps, 0)
			}
		}
		if slices.Contains(gaps[len(gaps)-e.seen:], 0) {
			observed++
		}
	}
	head.Series = datasets.NewSeries(e.seen, data.At(series)[:steps*e.seen])
	if e.inputs > 0 {
		head.Inputs = datasets.NewSeries(e.inputs, data.Inputs.At(series)[:steps*e.inputs])
	}
	return head, gaps
}

// doubtHeads doubts the lanes of forgetful models whose heads do not come out as they do precisely.
func (e *Engine) doubtHeads(ctx context.Context, b batch, o outcome, v variant) error {
	verdicts := map[string]bool{}
	for lane, series := range b.series {
		model := b.Model(lane)
		if !e.forgetful[model] || o.doubtful[lane] {
			continue
		}
		head, gaps := e.head(b.data, series)
		key := string(binary.AppendUvarint(gaps, uint64(model)))
		sound, known := verdicts[key]
		if !known {
			var err error
			if sound, err = e.headIsSound(ctx, head, model, v); err != nil {
				return err
			}
			verdicts[key] = sound
		}
		o.doubtful[lane] = !sound
	}
	return nil
}

func (e *Engine) headIsSound(ctx context.Context, head Data, model int, v variant) (bool, error) {
	if m := e.given[model]; !m.hugePrior() && m.plainlyPins(head.Values) {
		return true, nil
	}
	if v.task < smooth {
		v = variant{task: score}
	} else {
		v = variant{task: smooth, spread: Variances}
	}
	b := newBatch(head, []int{0}, []int{model})
	got, err := e.inFloats(ctx, b, v, e.attempt)
	if err != nil {
		return false, err
	}
	want, err := e.precisely(ctx, b, Data{}, v, false)
	if err != nil || got.Err() != nil || want.Err() != nil {
		return false, err
	}
	near := func(got, want, scale float64) bool {
		return got == want || math.Abs(got-want) <= headError*scale && !math.IsInf(want, 0)
	}
	variances, means := want.results[spreadSlot].Values, want.results[meanSlot].Values
	least := headError * e.given[model].largestNoise()
	for i, variance := range variances {
		if !near(got.results[spreadSlot].Values[i], variance, variance+least) ||
			!math.IsInf(variance, 0) && !near(got.results[meanSlot].Values[i], means[i], math.Sqrt(variance+least)+math.Abs(means[i])) {
			return false, nil
		}
	}
	return near(got.Total(), want.Total(), float64(recur.Observed(head.Series))), nil
}
