package integrate

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
)

// monitor follows the single values of the terms or of the weights. It keeps
// them in the range of a float64, and learns whether a few of them dominate.
type monitor struct {
	logScale float64 // the values are divided by its exponential
	logPeak  float64 // of the largest value so far, before that; it outlasts a restart

	tally           *tally    // of one group
	atLeast, atMost int       // lanes that reached each extreme
	size            float64   // the sum of the absolute values
	tops            []float64 // the largest of the lanes' largest absolute values, in rising order
	longest         int       // lane
	fitted          *pareto   // to the present tops
}

// monitorFields is what a lane keeps of the values.
type monitorFields struct {
	sums                sums
	extremes            extremes
	size, peak, logPeak field
}

func (b *builder) newMonitorFields() monitorFields {
	return monitorFields{b.newSums(1), b.newExtremes(1), b.field(1, 0), b.field(1, 0), b.field(1, math.Inf(-1))}
}

func newMonitor() *monitor { return &monitor{logPeak: math.Inf(-1)} }

// A tail is fitted to this many of the largest values. With 256, its shape is right to about 0.1.
const fewestTops, mostTops = 20, 256

// restart forgets the values.
func (m *monitor) restart() {
	*m = monitor{logScale: m.logScale, logPeak: m.logPeak, tally: newTally(1, 1, 1)}
}

// observe returns value·exp(logWeight - logScale). Neither factor need be in range by itself.
func (f *monitorFields) observe(b *builder, logScale float64, value, logWeight lanes.Value) lanes.Value {
	root := b.Exp(b.Min(b.Mul(b.Sub(logWeight, b.Const(logScale)), b.Const(0.5)), b.Const(700)))
	v := b.Mul(b.Mul(value, root), root)
	if b.Is(logWeight, 0) { // One logarithm for the lane is then enough.
		f.peak.put(0, b.Max(f.peak.get(0), b.Abs(value)))
	} else {
		_, exponent := b.Split(b.Abs(value))
		logSize := b.Select(b.Equals(value, 0), b.Const(math.Inf(-1)), b.MulAdd(exponent, b.Const(math.Ln2), logWeight))
		f.logPeak.put(0, b.Max(f.logPeak.get(0), logSize))
	}
	f.size.put(0, b.Add(f.size.get(0), b.Abs(v)))
	f.extremes.add(b, v)
	f.sums.add(b, v)
	return v
}

// add takes in a lane.
func (m *monitor) add(f *monitorFields, points int, state []float64) {
	known, least, most := m.extent(), f.extremes.least.of(state)[0], f.extremes.most.of(state)[0]
	m.atLeast, m.atMost = countReaching(m.atLeast, -known.least, -least), countReaching(m.atMost, known.most, most)
	m.tally.add(lane{steps: points}, f.sums, f.extremes, state)
	m.size += f.size.of(state)[0]
	m.longest = max(m.longest, points)
	top := max(-least, most)
	m.logPeak = max(m.logPeak, f.logPeak.of(state)[0], math.Log(f.peak.of(state)[0]))
	if len(m.tops) < mostTops || top > m.tops[0] {
		at, _ := slices.BinarySearch(m.tops, top)
		m.tops = slices.Insert(m.tops, at, top)
		m.tops = m.tops[max(len(m.tops)-mostTops, 0):]
	}
	m.fitted = nil
}

// countReaching updates the count of lanes that reached the highest value.
func countReaching(count int, highest, next float64) int {
	if next > highest {
		return 1
	} else if next == highest {
		return count + 1
	}
	return count
}

// rescale moves the scale to the largest value if squares might leave the range of a float64, and reports whether it did.
func (m *monitor) rescale() bool {
	if !numeric.Finite(m.logPeak) || math.Abs(m.logPeak-m.logScale) < 100 {
		return false
	}
	m.logScale = m.logPeak
	return true
}

func (m *monitor) count() float64   { return m.tally.groups[0].n }
func (m *monitor) mean() float64    { return m.tally.origin[0] + m.tally.groups[0].mean[0] }
func (m *monitor) squares() float64 { return m.tally.groups[0].products[0] }
func (m *monitor) extent() extent   { return m.tally.groups[0].extents[0] }
func (m *monitor) width() float64   { return m.extent().most - m.extent().least }
func (m *monitor) constant() bool   { return m.width() == 0 }

// stepped reports whether the values are flat at both their extremes, as an indicator's are.
func (m *monitor) stepped() bool { return m.atLeast > 1 && m.atMost > 1 }

// varies reports whether the values differ by more than rounding.
func (m *monitor) varies() bool { return m.width() > 1e-12*m.size/m.count() }

// effectiveSize is Kish's (Σ|w|)²/Σw².
func (m *monitor) effectiveSize() float64 {
	if m.size == 0 {
		return 0
	}
	return min(m.size*m.size/(m.squares()+m.count()*m.mean()*m.mean()), m.count())
}

// dominated reports whether one value holds over an eighth of the variance, which is then itself a guess.
func (m *monitor) dominated() bool {
	farthest := max(m.extent().most-m.mean(), m.mean()-m.extent().least)
	return m.varies() && m.squares() < 8*farthest*farthest
}

// tail fits the largest 3√n values, as Vehtari et al. (2024) do. There are four times as many lanes, so few hold two of them.
func (m *monitor) tail() pareto {
	n := min(len(m.tops), int(3*math.Sqrt(m.count())), int(m.count())/m.longest/4)
	if n < fewestTops || !m.varies() {
		return noTail
	}
	if m.fitted != nil {
		return *m.fitted
	}
	fit := fitPareto(m.tops[len(m.tops)-n:])
	// A few values above a crowd of like ones look like a heavy tail, but not when seen alone.
	if n/4 >= fewestTops && fit.k > 0.5 {
		if end := fitPareto(m.tops[len(m.tops)-n/4:]); end.k < fit.k-0.75 {
			fit = end
		}
	}
	m.fitted = &fit
	return fit
}

// tailReach returns how much the largest value adds to the mean, beyond what the least of the tops does.
func (m *monitor) tailReach() float64 { return (m.tops[len(m.tops)-1] - m.tops[0]) / m.count() }
