package graph

import "math"

// Periods returns, for each element of a term, 2π if it is an angle in radians, 360 if it is one in degrees, and otherwise 0.
// An angle is a result of atan2 or wrap, or such a result plus or minus anything.
func Periods(t *Term) []float64 {
	periods, known := make([]float64, t.Size()), turns{}
	for i := range periods {
		periods[i] = usualTurn(known.of(t, i))
	}
	return periods
}

// usualTurn keeps a multiple of an angle, such as a gain times an error, from passing for an angle.
func usualTurn(turn float64) float64 {
	for _, usual := range []float64{2 * math.Pi, 360} {
		if math.Abs(turn/usual-1) < 1e-4 { // Constants such as 57.2958 are rounded.
			return usual
		}
	}
	return 0
}

// turns holds the size of the jump that an element makes as its angle comes round.
type turns map[termElement]float64

type termElement struct {
	term *Term
	at   int
}

func (known turns) of(t *Term, i int) float64 {
	e := termElement{t, min(i, t.Size()-1)}
	if _, ok := known[e]; !ok {
		known[e] = known.find(t, e.at)
	}
	return known[e]
}

func (known turns) find(t *Term, i int) float64 {
	arg := func(k int) float64 { return known.of(t.Args[k], i) }
	constant := func(k int) float64 {
		if t.Args[k].IsData() {
			return math.Abs(t.Args[k].Value(i))
		}
		return 0
	}
	product := func() float64 { return arg(0)*constant(1) + arg(1)*constant(0) }
	switch {
	case t.Kind == GatherTerm:
		return known.of(t.Args[0], t.indices[i])
	case t.Kind != ApplyTerm && t.Kind != ChoiceTerm:
		return 0
	}
	switch t.Name {
	case "atan2", "wrap":
		return 2 * math.Pi
	case Negation:
		return arg(0)
	case "+", "-":
		return max(usualTurn(arg(0)), usualTurn(arg(1)))
	case "fma":
		return max(usualTurn(product()), usualTurn(arg(2)))
	case "*":
		return product()
	case "/":
		if constant(1) > 0 {
			return arg(0) / constant(1)
		}
	case joining:
		if i < t.offset {
			return arg(1)
		}
		return arg(2)
	}
	return 0
}
