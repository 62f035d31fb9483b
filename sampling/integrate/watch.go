package integrate

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// watch follows the single values of the terms or of the weights. It keeps
// them in the range of a float64, and learns whether a few of them dominate.
type watch struct {
	logScale float64 // the values are divided by its exponential
	logPeak  float64 // of the largest value so far, before that; it outlasts a restart

	tally           *tally
	least, most     float64
	atLeast, atMost int       // lanes that reached each
	size            float64   // the sum of the absolute values
	tops            []float64 // the largest of the blocks' largest absolute values, in no order, among some others
	floor           float64   // that a value must reach to join them
	longest         int       // block
	fitted          *pareto   // to the present tops
}

// watchFields is what a lane keeps of one of a step's values.
type watchFields struct {
	sums                            sums
	least, most, size, logPeak, top field
}

func (b *builder) newWatchFields() watchFields {
	inf := math.Inf(1)
	return watchFields{b.newSums(1), b.field(1, inf), b.field(1, -inf), b.field(1, 0), b.field(1, -inf), b.field(1, 0)}
}

func newWatch() *watch { return &watch{logPeak: math.Inf(-1)} }

// A tail is fitted to this many of the largest values.
const fewestTops, mostTops = 20, 256

// restart forgets the values.
func (w *watch) restart() {
	*w = watch{logScale: w.logScale, logPeak: w.logPeak, tally: newTally(1, 1), least: math.Inf(1), most: math.Inf(-1)}
}

// observe returns value·exp(logWeight - logScale). Neither factor need be in range by itself.
func (f watchFields) observe(b *builder, logScale float64, value, logWeight lanes.Value) lanes.Value {
	root := b.Exp(b.Min(b.Mul(b.Sub(logWeight, b.Const(logScale)), b.Const(0.5)), b.Const(700)))
	v := b.Mul(b.Mul(value, root), root)
	_, exponent := b.Split(b.Abs(value))
	zero := lanes.IsEqual(value, b.Const(0))
	f.logPeak.put(0, b.Max(f.logPeak.get(0), b.Select(zero, b.Const(math.Inf(-1)), b.MulAdd(exponent, b.Const(math.Ln2), logWeight))))
	f.least.put(0, b.Min(f.least.get(0), v))
	f.most.put(0, b.Max(f.most.get(0), v))
	f.size.put(0, b.Add(f.size.get(0), b.Abs(v)))
	f.top.put(0, b.Max(f.top.get(0), b.Abs(v)))
	f.sums.add(b, v)
	return v
}

// add takes in a lane.
func (w *watch) add(fields []watchFields, steps int, state []float64) {
	for i := range fields {
		f := &fields[i]
		least, most := f.least.of(state)[0], f.most.of(state)[0]
		w.tally.add(lane{steps: steps}, f.sums, state)
		if least < w.least {
			w.least, w.atLeast = least, 0
		}
		if most > w.most {
			w.most, w.atMost = most, 0
		}
		if least == w.least {
			w.atLeast++
		}
		if most == w.most {
			w.atMost++
		}
		w.size, w.logPeak = w.size+f.size.of(state)[0], max(w.logPeak, f.logPeak.of(state)[0])
	}
}

// addTops takes in the largest values of some blocks, which lie a stride apart.
func (w *watch) addTops(tops []float64, stride int) {
	const room = 5 * mostTops
	w.fitted, w.tops = nil, slices.Grow(w.tops, room-len(w.tops))
	for i := 0; i < len(tops); i += stride {
		if tops[i] < w.floor {
			continue
		}
		if w.tops = append(w.tops, tops[i]); len(w.tops) == room {
			w.tops = append(w.tops[:0], largest(w.tops, mostTops)...)
			w.floor = w.tops[0]
		}
	}
}

// rescale moves the scale to the largest value if squares might leave the range of a float64, and reports whether it did.
func (w *watch) rescale() bool {
	if !finite(w.logPeak) || math.Abs(w.logPeak-w.logScale) < 100 {
		return false
	}
	w.logScale = w.logPeak
	return true
}

func (w *watch) count() float64 { return w.tally.groups[0].n }
func (w *watch) mean() float64  { return w.tally.origin[0] + w.tally.groups[0].mean[0] }
func (w *watch) constant() bool { return w.least == w.most }

// stepped reports whether the values are flat at both their extremes, as an indicator's are.
func (w *watch) stepped() bool { return w.atLeast > 1 && w.atMost > 1 }

// varies reports whether the values differ by more than rounding.
func (w *watch) varies() bool { return w.most-w.least > 1e-12*w.size/w.count() }

func (w *watch) effectiveSize() float64 {
	if w.size == 0 {
		return 0
	}
	return min(w.size*w.size/(w.tally.groups[0].products[0]+w.count()*w.mean()*w.mean()), w.count())
}

// dominated reports whether one value holds much of the variance, which is then itself a guess.
func (w *watch) dominated() bool {
	const fewest = 8
	farthest := max(w.most-w.mean(), w.mean()-w.least)
	return w.varies() && w.tally.groups[0].products[0] < fewest*farthest*farthest
}

// tail fits the largest values. There are so many more blocks than those that few blocks hold two.
func (w *watch) tail() pareto {
	if w.fitted != nil {
		return *w.fitted
	}
	n := min(len(w.tops), mostTops, int(3*math.Sqrt(w.count())), int(w.count())/w.longest/4)
	if n < fewestTops || !w.varies() {
		return noTail
	}
	tail := largest(w.tops, n)
	w.fitted = new(fitPareto(tail))
	// A few values above a crowd of like ones look like a heavy tail, but not when seen alone.
	if n/4 >= fewestTops && w.fitted.k > 0.5 {
		if end := fitPareto(largest(tail, n/4)); end.k < w.fitted.k-0.75 {
			w.fitted = &end
		}
	}
	return *w.fitted
}

// tailReach returns how much the largest value adds to the mean, beyond what the least of the tops does.
func (w *watch) tailReach() float64 {
	tops := largest(w.tops, min(len(w.tops), mostTops))
	return (slices.Max(tops) - tops[0]) / w.count()
}
