package forecast

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Auto averages the forecasts of three models that go wrong in different ways (Bates and Granger 1969):
//
//   - the ARIMA model of the stepwise search;
//   - a local level with a drift, which is the theta method's model (Hyndman and Billah 2003);
//   - a local level without one, of the logarithms if the values are positive, so that its season may be multiplicative.
//     It gets a drift too if the growth is steady.
//
// Models with different differences or transforms have likelihoods that cannot be compared. So each is scored on the steps
// that all can predict: the log density of its one-step predictions, in the data's units, less its count of parameters.
// That score decides whether a structural model has its seasons, and gives the weights.

const (
	// temperature divides the scores. A short series cannot tell which model forecasts best, and gets nearly equal weights;
	// in a long one, a model that is far behind drops out. It was chosen on the M1 and tourism collections, M3's quarterly
	// and yearly series, and the training parts of its monthly ones.
	temperature = 30
	leastWeight = 0.01

	autoTolerance = 1e-7 // for each step
	fewestValues  = 8    // that a choice can be made on
	// leastFilled is the share of its steps that a series needs for the stepwise search, which fills the gaps.
	leastFilled = 0.7
	// nearlyFull is the share above which the filled gaps move the estimates too little to repay the dearer filter.
	nearlyFull = 0.95
	// steadyGrowth is in standard errors of the mean residual. A weaker drift is left to the other models.
	steadyGrowth = 6
)

// autoSeasons returns the seasons that a series has seen twice, shortest first, for ARIMA and for a structural model.
// One whole period may be a lag or a dummy season, if it is short. The others get harmonics.
func (t *task) autoSeasons() (lagged, structural []Season) {
	const longestDummy, firstHarmonics, laterHarmonics, sharpHarmonics = 24, 10, 6, 20
	seasons := slices.SortedFunc(slices.Values(t.asked.Seasons), func(a, b Season) int { return cmp.Compare(a.Period, b.Period) })
	for i, s := range seasons {
		if float64(t.series.seen) < 2*math.Floor(s.Period) {
			if i == 0 {
				t.note("%d values are fewer than two seasons of %v, so the model has no season", t.series.seen, s.Period)
			}
			break
		}
		withHarmonics := func(s Season, longest float64, later int) Season {
			if s.Harmonics > 0 || i == 0 && s.Period <= longest && s.Period == math.Trunc(s.Period) {
				return s
			} else if i == 0 {
				return Season{s.Period, min(firstHarmonics, int(s.Period/2))}
			}
			return Season{s.Period, min(later, int(s.Period/2))}
		}
		later := laterHarmonics
		if math.Mod(s.Period, seasons[0].Period) == 0 { // A week of hours has edges, where its days meet.
			later = sharpHarmonics
		}
		lag := s
		if i == 0 && s.Harmonics == 0 && s.Period <= longestLag { // A year of weeks is nearly a whole lag.
			lag.Period = math.Round(s.Period)
		}
		lagged = append(lagged, withHarmonics(lag, longestLag, laterHarmonics))
		structural = append(structural, withHarmonics(s, longestDummy, later))
	}
	return lagged, structural
}

// choice is the models that are tried for one series.
type choice struct {
	*task
	lagged   []Season
	families [][]*fit // of which one each is kept; the first has the drift
	search   *stepwise
	full     *series // without gaps
}

// startSearch ranks the orders of a long series on its end alone. The best is then fitted to all of it.
func (c *choice) startSearch() {
	const fewestSteps, fewestSeasons = 2000, 6
	steps := fewestSteps
	for _, season := range c.lagged {
		steps = max(steps, fewestSeasons*int(season.Period))
	}
	c.full = c.filled()
	c.search = newStepwise(c.full.recent(steps), c.lagged)
}

func newChoice(t *task, starts int) *choice {
	c := &choice{task: t}
	var seasons []Season
	c.lagged, seasons = t.autoSeasons()
	if t.asked.OnlyARIMA && t.series.gapless() { // Otherwise the structural models fill the gaps.
		return c
	}
	family := func(m Model, s *series) {
		var fits []*fit
		for n := range len(seasons) + 1 {
			m.Seasons = seasons[:n]
			if f := newFit(s, m, max(starts, 1)); f.bears() {
				fits = append(fits, f)
			}
		}
		c.families = append(c.families, fits)
	}
	family(Model{Kind: Level, Drift: true}, t.series)
	if t.asked.Transform.BoxCox || !Log.admits(t.series.raw) {
		family(Model{Kind: Level}, t.series)
	} else {
		family(Model{Kind: Level}, t.under(Log))
	}
	return c
}

// choose gives fits to each task that has values enough.
func (e *Engine) choose(ctx context.Context, tasks []*task, o Options) error {
	o.Tolerance = max(o.Tolerance, autoTolerance)
	var choices []*choice
	var fits []*fit
	for _, t := range tasks {
		if t.series.seen >= fewestValues {
			c := newChoice(t, o.Starts)
			choices, fits = append(choices, c), append(fits, slices.Concat(c.families...)...)
		}
	}
	if err := e.fitAndPredict(ctx, alone(fits), o); err != nil {
		return err
	}
	fits = nil
	for _, c := range choices {
		c.keepBest()
		fits = append(fits, c.addGrowth()...)
	}
	if err := e.fitAndPredict(ctx, alone(fits), o); err != nil {
		return err
	}
	var searches []*stepwise
	for _, c := range choices {
		if s := c.series; float64(s.seen) >= leastFilled*float64(s.span) {
			c.startSearch()
			searches = append(searches, c.search)
		} else {
			c.note("only %d of %d steps have values, so no ARIMA model was tried", s.seen, s.span)
		}
	}
	if err := e.search(ctx, searches, o.Limits); err != nil {
		return err
	}
	fits = nil
	for _, c := range choices {
		if c.search != nil && c.search.best != nil {
			f := c.search.best
			f.series, f.starts, f.x = c.full, [][]float64{f.x}, nil
			if float64(c.series.seen) < nearlyFull*float64(c.series.span) {
				f.series = c.series
			}
			if c.asked.OnlyARIMA {
				c.fits = nil
			}
			fits, c.fits = append(fits, f), append(c.fits, f)
		}
	}
	if err := e.maximise(ctx, alone(fits), o.Limits); err != nil {
		return err
	}
	for _, c := range choices {
		if c.search != nil && c.search.best != nil {
			c.search.best.series = c.series
		}
	}
	if err := e.predict(ctx, fits, o.Steps); err != nil {
		return err
	}
	for _, c := range choices {
		c.weigh()
	}
	return nil
}

func unsound(f *fit) bool { return !f.sound() }

// keepBest makes the best of each family one of the task's fits.
func (c *choice) keepBest() {
	for _, family := range c.families {
		if family = slices.DeleteFunc(family, unsound); len(family) > 0 {
			c.fits = append(c.fits, family[floats.MaxIdx(scores(family))])
		}
	}
}

// addGrowth gives the model of the logarithms a drift if its errors lean far to one side, and returns what is then to be fitted.
// Under steady growth by a percentage, it would otherwise have the best score and a flat forecast.
func (c *choice) addGrowth() []*fit {
	for i, f := range c.fits {
		if f.series == c.series {
			continue
		}
		var sum, n float64
		for step := range f.series.span {
			if z := f.standardised(step); !math.IsNaN(z) {
				sum, n = sum+z, n+1
			}
		}
		m := f.model
		m.Drift = true
		if math.Abs(sum) > steadyGrowth*math.Sqrt(n) {
			c.fits[i] = newFit(f.series, m, len(f.starts))
			return []*fit{c.fits[i]}
		}
	}
	return nil
}

// filled returns the series with a structural model's predictions in its gaps, or straight lines where it has none.
func (c *choice) filled() *series {
	if c.series.gapless() {
		return c.series
	}
	s := *c.series
	s.values, s.seen = slices.Clone(s.values), s.span
	if len(c.fits) > 0 && c.fits[0].series == c.series {
		for step, y := range s.values {
			if f := c.fits[0]; math.IsNaN(y) && f.variances[step] <= vague {
				s.values[step] = f.means[step]
			}
		}
	}
	interpolate(s.values)
	return &s
}

// scores returns those of some fits of one series.
func scores(fits []*fit) []float64 {
	all := make([]float64, len(fits))
	first := 0 // Harmonics predict wildly until they have been round once, which says nothing of their forecast.
	for _, f := range fits {
		for _, s := range f.model.harmonics() {
			first = max(first, int(s.Period))
		}
	}
	for step := first; step < fits[0].series.span; step++ {
		if slices.ContainsFunc(fits, func(f *fit) bool { return math.IsNaN(f.standardised(step)) }) {
			continue
		}
		for i, f := range fits {
			s, z := f.series, f.standardised(step)
			all[i] += s.transform.logSlope(s.raw[s.offset+step]) - math.Log(s.scale*math.Sqrt(f.noise*f.variances[step])) - z*z/2
		}
	}
	for i, f := range fits {
		all[i] -= float64(f.unknowns())
	}
	return all
}

// weigh puts the fits in order of weight, and leaves out those that have next to none.
func (c *choice) weigh() {
	fits := slices.DeleteFunc(c.fits, unsound)
	if c.fits = nil; len(fits) == 0 {
		return
	}
	weights, order := scores(fits), make([]int, len(fits))
	floats.Scale(-1.0/temperature, weights)
	floats.ArgsortStable(weights, order)
	for rank, i := range order {
		if weight := math.Exp(weights[0] - weights[rank]); rank == 0 || weight >= leastWeight {
			c.fits, c.weights = append(c.fits, fits[i]), append(c.weights, weight)
		}
	}
	floats.Scale(1/floats.Sum(c.weights), c.weights)
}

// combine averages the medians of some forecasts, and the ends of their intervals. Each side of the interval then widens by the
// spread of the medians, as the variance of a mixture does.
func combine(fits []*fit, weights []float64, level float64) Band {
	bands, z := make([]Band, len(fits)), normalQuantile(level)
	for i, f := range fits {
		bands[i] = f.forecast(level, true)
	}
	all := newBand(len(bands[0].Mean), 0)
	for h := range all.Mean {
		var mean, lower, upper, spread float64
		for i, b := range bands {
			mean, lower, upper = mean+weights[i]*b.Mean[h], lower+weights[i]*b.Lower[h], upper+weights[i]*b.Upper[h]
		}
		for i, b := range bands {
			spread += weights[i] * (b.Mean[h] - mean) * (b.Mean[h] - mean)
		}
		lowest := mean - math.Hypot(mean-lower, z*math.Sqrt(spread))
		if !slices.ContainsFunc(fits, func(f *fit) bool { return !f.series.transform.BoxCox }) {
			lowest = max(lowest, 0)
		}
		all.set(h, mean, lowest, mean+math.Hypot(upper-mean, z*math.Sqrt(spread)), z)
	}
	return all
}
