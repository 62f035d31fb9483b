package markov

import "math"

// extended is a number beyond the range of a float64: fraction·2^exponent.
// Exponents go in large steps, so that most sums are of fractions alone.
// A new fraction is large, so that no probability makes it underflow.
type extended struct {
	fraction float64
	exponent int
}

const exponentStep = 256

func extend(x float64, exponent int) extended {
	fraction, more := math.Frexp(x)
	step := (exponent+more+exponentStep/2)&^(exponentStep-1) - exponentStep // so that 1 is far from a step
	return extended{math.Ldexp(fraction, exponent+more-step), step}
}

// add adds x times another number.
func (w *extended) add(x float64, other extended) {
	a, b := extend(w.fraction, w.exponent), extend(x*other.fraction, other.exponent)
	if a.fraction == 0 || b.fraction > 0 && a.exponent < b.exponent {
		a, b = b, a
	}
	*w = extended{a.fraction + math.Ldexp(b.fraction, b.exponent-a.exponent), a.exponent}
}

// addScaled adds each x times another number to its sum.
func addScaled(sums []extended, xs []float64, other extended) {
	for i, x := range xs {
		if w := &sums[i]; w.exponent == other.exponent {
			w.fraction += x * other.fraction
		} else if x > 0 {
			w.add(x, other)
		}
	}
}

func (w extended) over(other extended) extended {
	w = extend(w.fraction, w.exponent)
	return extend(w.fraction/other.fraction, w.exponent-other.exponent)
}
