package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
)

// Kind is a family of models.
type Kind string

// The kinds. Level, Trend and Damped are structural models, by their trend.
const (
	Auto   Kind = "auto"   // chooses models for each series, and combines them
	ARIMA  Kind = "arima"  // seasonal ARIMA
	Level  Kind = "level"  // a random walk
	Trend  Kind = "trend"  // a random walk whose slope is another
	Damped Kind = "damped" // a random walk whose slope fades
)

// The limits of a model.
const (
	MaxOrder      = 24  // of each polynomial
	MaxStates     = 512 // which is about the longest lag, or the sum of the seasons' lengths
	MaxRegressors = 256 // with the harmonics of an ARIMA model
	mostSeasons   = 8
)

// Order is the (p,d,q)(P,D,Q) of an ARIMA model.
type Order struct {
	AR, Differences, MA                         int
	SeasonalAR, SeasonalDifferences, SeasonalMA int
}

func (o Order) seasonal() bool   { return o.SeasonalAR+o.SeasonalDifferences+o.SeasonalMA > 0 }
func (o Order) differences() int { return o.Differences + o.SeasonalDifferences }

// Season is a pattern that repeats. Without Harmonics its period is whole, and it is an ARIMA model's seasonal lag or
// a structural model's dummy season. With them it is sines and cosines, whose weights drift only in a structural model.
type Season struct {
	Period    float64
	Harmonics int
}

// ParseSeason reads a period such as "12", or a period and its harmonics such as "365.25:3".
func ParseSeason(text string) (s Season, err error) {
	period, harmonics, trigonometric := strings.Cut(text, ":")
	s.Period, err = strconv.ParseFloat(strings.TrimSpace(period), 64)
	if err == nil && trigonometric {
		s.Harmonics, err = strconv.Atoi(strings.TrimSpace(harmonics))
	}
	if err != nil || trigonometric && s.Harmonics < 1 {
		return s, fmt.Errorf("a season is a period such as 12, or a period and its harmonics such as 365.25:3, not %.40q", text)
	}
	return s, s.check()
}

func (s Season) check() error {
	switch {
	case !(s.Period >= 1 && s.Period <= 1e9):
		return fmt.Errorf("a season's period must be from 1, for none, to 1e9 steps, not %v", s.Period)
	case s.Harmonics < 0 || float64(s.Harmonics) > s.Period/2:
		return fmt.Errorf("a period of %v has at most %d harmonics, not %d", s.Period, int(s.Period/2), s.Harmonics)
	case s.Harmonics == 0 && s.Period != math.Trunc(s.Period):
		return fmt.Errorf("a period of %v is not whole, so it needs a count of harmonics, as in %[1]v:1", s.Period)
	}
	return nil
}

func (s Season) String() string {
	period := strconv.FormatFloat(s.Period, 'f', -1, 64)
	if s.Harmonics == 0 {
		return period
	}
	return fmt.Sprint(period, ":", s.Harmonics)
}

// states returns how many numbers describe the pattern. A harmonic whose period is two steps has no sine.
func (s Season) states() int {
	if s.Harmonics == 0 || float64(2*s.Harmonics) == s.Period {
		return int(s.Period) - 1
	}
	return 2 * s.Harmonics
}

// Model is what to fit, without its parameters. An ARIMA model that has no differences has a mean.
type Model struct {
	Kind  Kind
	Order Order
	Drift bool // a straight line is added
	Cycle bool // a structural model has a damped stochastic cycle
	// OnlyARIMA keeps Auto to the model of its stepwise search, as R's auto.arima does.
	OnlyARIMA bool
	// Seasons may be empty for ARIMA and Auto, which then take [Data.Periods]. A period of 1 is no season.
	Seasons   []Season
	Transform Transform
}

// autoARIMA is the name of [Auto] with [Model.OnlyARIMA].
const autoARIMA = "autoarima"

var arimaText = regexp.MustCompile(`^arima\((\d{1,4}),(\d{1,4}),(\d{1,4})\)(?:\((\d{1,4}),(\d{1,4}),(\d{1,4})\)(?:\[(\d+)])?)?$`)

// Parse reads a model's name: a kind, "autoarima", or "arima(p,d,q)(P,D,Q)[period]" with or without its later parts, and then any of
// "+drift", "+cycle", "+season(12)", "+season(365.25:3)", "+log" and "+boxcox(0.5)".
func Parse(name string) (m Model, err error) {
	terms := strings.Split(strings.ToLower(strings.ReplaceAll(name, " ", "")), "+")
	m.Kind = Kind(terms[0])
	if parts := arimaText.FindStringSubmatch(terms[0]); parts != nil {
		var n [7]int
		for i := range n {
			n[i], _ = strconv.Atoi(parts[i+1]) // A part that is absent is 0.
		}
		m.Kind, m.Order = ARIMA, Order{n[0], n[1], n[2], n[3], n[4], n[5]}
		if parts[7] != "" {
			m.Seasons = []Season{{Period: float64(n[6])}}
		}
	} else if m.Kind == autoARIMA {
		m.Kind, m.OnlyARIMA = Auto, true
	} else if !m.structural() && m.Kind != Auto {
		return m, fmt.Errorf("%.60q is not auto, level, trend, damped, autoarima, arima(p,d,q) or arima(p,d,q)(P,D,Q)", name)
	}
	for _, term := range terms[1:] {
		word, argument, _ := strings.Cut(strings.TrimSuffix(term, ")"), "(")
		switch {
		case term == "drift":
			m.Drift = true
		case term == "cycle":
			m.Cycle = true
		case word == "season":
			var season Season
			season, err = ParseSeason(argument)
			m.Seasons = append(m.Seasons, season)
		case term == "log", word == "boxcox":
			m.Transform, err = ParseTransform(cmp.Or(argument, word))
		default:
			err = fmt.Errorf("a model may add drift, cycle, season(P), log or boxcox, but not %.40q", term)
		}
		if err != nil {
			return m, err
		}
	}
	return m, m.Check()
}

// String returns the name that [Parse] reads.
func (m Model) String() string {
	name, o, seasons := string(m.Kind), m.Order, m.Seasons
	if m.Kind == ARIMA {
		name = fmt.Sprintf("arima(%d,%d,%d)", o.AR, o.Differences, o.MA)
		seasons = m.harmonics()
	} else if m.Kind == Auto && m.OnlyARIMA {
		name = autoARIMA
	}
	if o.seasonal() {
		name += fmt.Sprintf("(%d,%d,%d)", o.SeasonalAR, o.SeasonalDifferences, o.SeasonalMA)
	}
	if o.seasonal() && m.period() > 1 {
		name += fmt.Sprintf("[%d]", m.period())
	}
	if m.Drift {
		name += "+drift"
	}
	if m.Cycle {
		name += "+cycle"
	}
	for _, s := range seasons {
		name += "+season(" + s.String() + ")"
	}
	if m.Transform != (Transform{}) {
		name += "+" + m.Transform.String()
	}
	return name
}

func (m Model) structural() bool { return m.Kind == Level || m.Kind == Trend || m.Kind == Damped }

func (m Model) hasMean() bool { return m.Kind == ARIMA && m.Order.differences() == 0 }

// period returns that of the first season without harmonics, or 1.
func (m Model) period() int {
	for _, s := range m.Seasons {
		if s.Harmonics == 0 {
			return int(s.Period)
		}
	}
	return 1
}

// harmonics returns the seasons that have some.
func (m Model) harmonics() []Season {
	return slices.DeleteFunc(slices.Clone(m.Seasons), func(s Season) bool { return s.Harmonics == 0 })
}

// Check says what is wrong with the model, if anything.
func (m Model) Check() error {
	const mostDifferences = 3
	o := m.Order
	err := cmp.Or(advice.CheckChoice("the kind of model", m.Kind, Auto, ARIMA, Level, Trend, Damped),
		advice.CheckRange("the number of seasons", len(m.Seasons), 0, mostSeasons), m.Transform.check())
	for _, order := range []int{o.AR, o.MA, o.SeasonalAR, o.SeasonalMA} {
		err = cmp.Or(err, advice.CheckRange("an order", order, 0, MaxOrder))
	}
	for _, order := range []int{o.Differences, o.SeasonalDifferences} {
		err = cmp.Or(err, advice.CheckRange("the number of differences", order, 0, mostDifferences))
	}
	for i, s := range m.Seasons {
		err = cmp.Or(err, s.check())
		if slices.ContainsFunc(m.Seasons[:i], func(other Season) bool { return other.Period == s.Period }) {
			err = cmp.Or(err, fmt.Errorf("two seasons have the period %v: give it once", s.Period))
		}
	}
	return cmp.Or(err, m.checkTerms())
}

// checkTerms refuses terms that do not go together.
func (m Model) checkTerms() error {
	lags := len(m.Seasons) - len(m.harmonics())
	switch {
	case m.Kind != ARIMA && m.Order != Order{}:
		return errors.New("only an ARIMA model has orders")
	case m.Cycle && !m.structural():
		return errors.New("only level, trend and damped take a cycle")
	case m.Drift && (m.Kind == Auto || m.Kind == Trend || m.Order.differences() > 1):
		return fmt.Errorf("%v follows a straight line by itself: leave out the drift", m)
	case m.Kind == ARIMA && lags > 1:
		return errors.New("an ARIMA model has one seasonal lag: give the other seasons harmonics, as in 168:5")
	}
	return nil
}

// checkSize refuses a model, of any kind but Auto, that is too large for its filter.
func (m Model) checkSize(regressors, drifting int) error {
	states, o := drifting, m.Order
	for _, s := range m.Seasons {
		if m.structural() {
			states += s.states()
		} else if s.Harmonics > 0 {
			regressors += s.states()
		}
	}
	if m.Kind == ARIMA {
		states = arimaShape{o, m.period()}.states()
	}
	if states > MaxStates || regressors > MaxRegressors {
		return fmt.Errorf("%v is too large, with over %d states or %d regressors: give a long season a few harmonics, as in 365.25:5",
			m, MaxStates, MaxRegressors)
	}
	return nil
}
