package forecast

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/ssm"
)

// The search for an ARIMA model's orders and drift is that of Hyndman and Khandakar (2008, §3.2): from four or five models, move
// to a neighbour while that lowers AICc. They take the first neighbour that does, and approximate its likelihood. Here all
// the neighbours of all the series are lanes of the same jobs, so it takes the best, by the exact likelihood.

const (
	mostOrder, mostSeasonalOrder = 5, 2
	mostCoefficients             = 8
	longestLag                   = 100
	leastRoot                    = 1.01 // A model with a root nearer the unit circle is nearly one of other differences.
	// searchTolerance is for each step. It leaves a likelihood right to a few hundredths, which is enough to rank models.
	searchTolerance = 1e-4
)

type candidate struct {
	Order
	drift, harmonics bool
}

// stepwise is one series' search.
type stepwise struct {
	series *series // without gaps
	base   Model   // has the differences and the seasons
	tried  map[candidate]bool
	best   *fit
	least  float64 // its AICc
}

func newStepwise(s *series, seasons []Season) *stepwise {
	base := Model{Kind: ARIMA, Seasons: seasons}
	x := slices.Clone(s.values[:s.span])
	if design := s.design(base, s.span); len(design) > 1 {
		lessRegression(x, design)
	}
	base.Order = chooseDifferences(x, base.period())
	return &stepwise{series: s, base: base, tried: map[candidate]bool{}, least: math.Inf(1)}
}

// next returns the fits of the models that are next to the best so far, and new.
func (s *stepwise) next() (fits []*fit) {
	try := func(from candidate, move [4]int) {
		from.AR, from.MA = from.AR+move[0], from.MA+move[1]
		if s.base.period() > 1 {
			from.SeasonalAR, from.SeasonalMA = from.SeasonalAR+move[2], from.SeasonalMA+move[3]
		}
		from.drift = from.drift && from.differences() == 1
		from.harmonics = from.harmonics && len(s.base.harmonics()) > 0
		if f := s.newFit(from); f != nil {
			fits = append(fits, f)
		}
	}
	if s.best == nil {
		for _, orders := range [][4]int{{2, 2, 1, 1}, {0, 0, 0, 0}, {1, 0, 1, 0}, {0, 1, 0, 1}} {
			try(candidate{s.base.Order, true, s.base.period() == 1}, orders)
		}
		try(candidate{Order: s.base.Order}, [4]int{})
		return fits
	}
	m := s.best.model
	best := candidate{m.Order, m.Drift, len(m.harmonics()) > 0}
	for ar := -1; ar <= 1; ar++ {
		for ma := -1; ma <= 1; ma++ {
			try(best, [4]int{ar, ma, 0, 0})
			try(best, [4]int{0, 0, ar, ma})
		}
	}
	try(candidate{m.Order, !best.drift, best.harmonics}, [4]int{})
	try(candidate{m.Order, best.drift, !best.harmonics}, [4]int{})
	return fits
}

// newFit returns one that starts from the best so far, or nil for a model that is out of bounds or has been tried.
func (s *stepwise) newFit(c candidate) *fit {
	period, n := s.base.period(), s.series.span
	seasonal := max(c.SeasonalAR, c.SeasonalMA)
	most, mostSeasonal := min(mostOrder, n/3), min(mostSeasonalOrder, n/(3*period), longestLag/period)
	if period > 1 {
		most = min(most, period-1)
	}
	if s.tried[c] || min(c.AR, c.MA, c.SeasonalAR, c.SeasonalMA) < 0 || max(c.AR, c.MA) > most ||
		seasonal > mostSeasonal || c.coefficients() > mostCoefficients {
		return nil
	}
	s.tried[c] = true
	m := s.base
	m.Order, m.Drift = c.Order, c.drift
	m.Seasons = slices.DeleteFunc(slices.Clone(m.Seasons), func(s Season) bool {
		return s.Harmonics == 0 && !c.seasonal() || s.Harmonics > 0 && !c.harmonics
	})
	f := newFit(s.series, m, 1)
	if !f.bears() {
		return nil
	}
	// A few programs with room to spare serve all the orders.
	a := f.process.(arima)
	a.room = Order{mostOrder, 2, mostOrder, seasonal, c.SeasonalDifferences, seasonal}
	f.process = a
	if s.best != nil {
		from := split(s.best.model.Order, s.best.x)
		for part, x := range split(c.Order, f.starts[0]) {
			copy(x, from[part])
		}
	}
	return f
}

// take reports whether any of some fits is the best so far.
func (s *stepwise) take(fits []*fit) (moved bool) {
	for _, f := range fits {
		criterion := aicc(f.height, f.unknowns(), f.freedom())
		if criterion < s.least && f.process.(arima).rootsBeyond(f.x, leastRoot) {
			s.best, s.least, moved = f, criterion, true
		}
	}
	return moved
}

func (a arima) rootsBeyond(x []float64, radius float64) bool {
	c, seasonal := a.polynomials(x), math.Pow(radius, float64(min(a.period, 12)))
	return rootsBeyond(c[0], -1, radius) && rootsBeyond(c[1], 1, radius) && rootsBeyond(c[2], -1, seasonal) && rootsBeyond(c[3], 1, seasonal)
}

// search takes some searches to their ends, in step.
func (e *Engine) search(ctx context.Context, searches []*stepwise, limits ssm.Limits) error {
	const mostIterations = 50
	limits.Tolerance, limits.Iterations = max(limits.Tolerance, searchTolerance), min(limits.Iterations, mostIterations)
	for going := searches; len(going) > 0; {
		fits := make([][]*fit, len(going))
		for i, s := range going {
			fits[i] = s.next()
		}
		if err := e.maximise(ctx, alone(slices.Concat(fits...)), limits); err != nil {
			return err
		}
		var moved []*stepwise
		for i, s := range going {
			if s.take(fits[i]) {
				moved = append(moved, s)
			}
		}
		going = moved
	}
	return nil
}
