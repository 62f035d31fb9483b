package forecast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
)

// Transform is that of Box and Cox (1964), z = (yᵏ - 1)/k for a power k, and log y if k is 0. The zero value is none.
type Transform struct {
	BoxCox bool
	Power  float64
	Chosen bool // each series gets its own power
}

// Log is the logarithm.
var Log = Transform{BoxCox: true}

// ParseTransform reads "none", "log", a power such as "0.5", or "boxcox" for a power that suits each series.
func ParseTransform(text string) (Transform, error) {
	switch strings.ToLower(text) {
	case "", "none":
		return Transform{}, nil
	case "log":
		return Log, nil
	case "boxcox":
		return Transform{BoxCox: true, Chosen: true}, nil
	}
	power, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Transform{}, fmt.Errorf("a transform is none, log, boxcox or a power such as 0.5, not %.40q", text)
	}
	t := Transform{BoxCox: true, Power: power}
	return t, t.check()
}

func (t Transform) check() error { return advice.CheckRange("a Box-Cox power", t.Power, -2, 2) }

func (t Transform) String() string {
	switch {
	case !t.BoxCox:
		return "none"
	case t.Chosen:
		return "boxcox"
	case t.Power == 0:
		return "log"
	}
	return fmt.Sprintf("boxcox(%v)", t.Power)
}

// admits reports whether all the values can be transformed.
func (t Transform) admits(values []float64) bool {
	return !t.BoxCox || !slices.ContainsFunc(values, func(y float64) bool { return y < 0 || y == 0 && (t.Chosen || t.Power <= 0) })
}

func (t Transform) apply(y float64) float64 {
	switch {
	case !t.BoxCox:
		return y
	case t.Power == 0:
		return math.Log(y)
	}
	return math.Expm1(t.Power*math.Log(y)) / t.Power
}

// invert takes a z beyond the transform's range to 0 or to infinity.
func (t Transform) invert(z float64) float64 {
	switch {
	case !t.BoxCox:
		return z
	case t.Power == 0:
		return math.Exp(z)
	}
	return math.Exp(math.Log1p(max(t.Power*z, -1)) / t.Power)
}

// logSlope returns log dz/dy.
func (t Transform) logSlope(y float64) float64 {
	if !t.BoxCox || y == 0 {
		return 0
	}
	return (t.Power - 1) * math.Log(y)
}

// guerrero returns the power from 0 to 1, in hundredths, under which the spread of positive values is steadiest from one
// period to the next: it minimises the coefficient of variation of deviation/mean¹⁻ᵏ (Guerrero 1993).
func guerrero(values []float64, period int) float64 {
	period = max(period, 2)
	var means, deviations []float64
	for group := range slices.Chunk(values[len(values)%period:], period) {
		if seen := observed(group); len(seen) > 1 {
			mean, deviation := stat.MeanStdDev(seen, nil)
			means, deviations = append(means, mean), append(deviations, deviation)
		}
	}
	const steps = 100
	best, least := 1.0, math.Inf(1)
	ratios, factors := deviations, make([]float64, len(means))
	for i, mean := range means {
		factors[i] = math.Pow(mean, -1.0/steps)
	}
	for step := steps; step >= 0 && len(ratios) > 1; step-- {
		if mean, deviation := stat.MeanStdDev(ratios, nil); deviation/mean < least {
			best, least = float64(step)/steps, deviation/mean
		}
		for i, factor := range factors {
			ratios[i] *= factor
		}
	}
	return best
}

// observed returns a copy of the values that are not missing.
func observed(values []float64) []float64 { return slices.DeleteFunc(slices.Clone(values), math.IsNaN) }
