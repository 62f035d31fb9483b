package structured

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dynamics"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// structure is all of a model but its parameters' values.
type structure struct {
	file     file
	base     kalman.Model // has the elements that are numbers
	parts    []*part      // that have an expression
	varying  []*part      // those of them that change with time
	timed    bool         // an expression reads dt
	settling []int        // the states that start from their stationary distribution
}

// part is the expressions of a matrix. They are functions of a point: the parameters, the regressors, t and dt.
type part struct {
	name        kalman.Part
	places      []int // of the expressions, row by row
	expressions []*formula.Expression
	changing    []int // the places that change with time
	// One program gives the values. The other takes a weight for each, and gives the gradient of their weighted sum.
	values, gradient *cpu.Stepper
}

func (p *part) varies() bool { return p.changing != nil }

// moves reports whether the part leads from a step to the next.
func (p *part) moves() bool {
	return slices.Contains([]kalman.Part{kalman.Transition, kalman.ProcessNoise, kalman.Control, kalman.StateOffset}, p.name)
}

// newStructure reads a file that has been parsed before, and checks it at some values of the parameters.
func newStructure(text []byte, values []float64) (*structure, error) {
	s, plain := &structure{}, file{}
	if err := errors.Join(json.Unmarshal(text, &s.file), json.Unmarshal(text, &plain)); err != nil {
		return nil, err
	}
	var variables []formula.Variable
	for _, p := range s.file.Parameters {
		variables = append(variables, formula.Variable{Name: p.Name})
	}
	for _, name := range slices.Concat(s.file.Regressors, []string{"t", dynamics.Elapsed}) {
		variables = append(variables, formula.Variable{Name: name})
	}
	for _, m := range plain.matrices() {
		if err := s.readPart(m, variables, values); err != nil {
			return nil, err
		}
	}
	if plain.Stationary {
		if plain.InitialMean != nil || plain.InitialCovariance != nil {
			return nil, errors.New("stationary gives the start, so remove initial_mean and initial_covariance")
		}
		plain.InitialCovariance, plain.InitialMean = zeros(len(plain.Transition), len(plain.Transition)), zeros(1, len(plain.Transition))[0]
	}
	plain.Parameters, plain.Regressors, plain.Stationary = nil, nil, false
	text, err := json.Marshal(plain)
	if err != nil {
		return nil, err
	}
	if s.base, err = kalman.Parse(text); err != nil {
		return nil, err
	}
	if err := s.findSettling(); err != nil {
		return nil, err
	}
	_, err = s.at(values)
	return s, err
}

func zeros(rows, cols int) [][]any {
	m := make([][]any, rows)
	for i := range m {
		m[i] = slices.Repeat([]any{0.0}, cols)
	}
	return m
}

// readPart compiles a matrix's expressions, and puts their values at a typical step in their places.
func (s *structure) readPart(m matrix, variables []formula.Variable, values []float64) error {
	p, cells := &part{name: m.part}, []*any(nil)
	for i, row := range m.rows {
		for j, cell := range row {
			text, isText := cell.(string)
			if _, isNumber := cell.(float64); !isNumber && !isText {
				return fmt.Errorf("%s[%d][%d] must be a number, or an expression in quotes", m.part, i, j)
			} else if isNumber {
				continue
			}
			e, err := formula.ParseExpression(text, variables, nil)
			if err != nil {
				return fmt.Errorf("%s has %.60q: %w", m.part, text, err)
			}
			p.places, p.expressions, cells = append(p.places, i*len(row)+j), append(p.expressions, e), append(cells, &row[j])
			_, withoutColumns := formula.ParseExpression(text, variables[:len(values)], nil)
			_, withoutElapsed := formula.ParseExpression(text, variables[:len(variables)-1], nil)
			if s.timed = s.timed || withoutElapsed != nil; withoutColumns != nil {
				p.changing = append(p.changing, i*len(row)+j)
			}
		}
	}
	switch {
	case cells == nil:
		return nil
	case p.varies() && (m.part == kalman.InitialMean || m.part == kalman.InitialCovariance):
		return fmt.Errorf("%s can depend only on the parameters", m.part)
	case p.varies():
		s.varying = append(s.varying, p)
	}
	s.parts = append(s.parts, p)
	p.values = stepperOf(func(b *lanes.Builder) {
		x, results := b.Read(0, 1, len(variables)), b.NewArray(1, len(cells))
		for k, e := range p.expressions {
			results.Put(lanes.I(k), e.Eval(b, x))
		}
		b.Write(1, results)
	})
	for k, v := range p.at(s.typical(values)) {
		if *cells[k] = v; numeric.NotFinite(v) && p.varies() {
			*cells[k] = 0.0 // Only the data's own steps need be in its domain.
		} else if numeric.NotFinite(v) {
			return fmt.Errorf("%s has %.60q, which is %v", m.part, s.textAt(p, k), v)
		}
	}
	return nil
}

func (s *structure) textAt(p *part, k int) any {
	all := s.file.matrices()
	return slices.Concat(all[slices.IndexFunc(all, func(m matrix) bool { return m.part == p.name })].rows...)[p.places[k]]
}

func stepperOf(record func(b *lanes.Builder)) *cpu.Stepper {
	b := lanes.NewBuilder(1, true)
	record(b)
	return cpu.NewStepper(b.Finish())
}

// typical returns the point at which the regressors, t and dt are all 1.
func (s *structure) typical(values []float64) []float64 {
	return slices.Concat(values, slices.Repeat([]float64{1}, len(s.file.Regressors)+2))
}

// at returns the expressions' values, until the next call.
func (p *part) at(point []float64) []float64 {
	copy(p.values.Rows[0], point)
	p.values.Step()
	return p.values.Rows[1]
}

// fill puts those values in the matrix, and says what is wrong with it.
func (p *part) fill(matrix, point []float64) error {
	for k, v := range p.at(point) {
		matrix[p.places[k]] = v
	}
	const mostVariance = 1e50
	switch sum := floats.Sum(matrix); {
	case numeric.NotFinite(sum):
		return fmt.Errorf("%s is not finite", p.name)
	case p.name != kalman.ProcessNoise && p.name != kalman.ObservationNoise && p.name != kalman.InitialCovariance:
	case slices.Max(matrix) > mostVariance || !isCovariance(matrix):
		return fmt.Errorf("%s is not a covariance", p.name)
	}
	return nil
}

// isCovariance is quick for a matrix that is diagonal, or 2×2 and not singular, as most are at each step.
func isCovariance(m []float64) bool {
	n := int(math.Sqrt(float64(len(m))))
	dominant := true // in its correlations, by Gershgorin's theorem
	for i := 0; i < n && dominant; i++ {
		others := 0.0
		for j, v := range m[i*n:][:n] {
			if dominant = dominant && v == m[j*n+i]; j != i && v != 0 {
				others += math.Abs(v) / math.Sqrt(m[i*n+i]*m[j*n+j])
			}
		}
		dominant = dominant && m[i*n+i] >= 0 && others <= 1
	}
	return dominant || recur.CheckCovariance("", square(m), n) == nil
}

// addGradient adds to dst the derivatives by the parameters, given those by the matrix's elements.
func (p *part) addGradient(dst, point, byElement []float64) {
	if p.gradient == nil {
		p.gradient = stepperOf(func(b *lanes.Builder) {
			x, weights := b.Read(0, 1, len(point)), b.Read(1, 1, len(p.places))
			_, gradient := b.Gradient(x, func(t *lanes.Total) {
				for k, e := range p.expressions {
					t.Term(b.Mul(weights.Get(lanes.I(k)), e.Eval(b, x)))
				}
			})
			b.Write(2, gradient)
		})
	}
	copy(p.gradient.Rows[0], point)
	for k, at := range p.places {
		p.gradient.Rows[1][k] = byElement[at]
	}
	p.gradient.Step()
	floats.Add(dst, p.gradient.Rows[2][:len(dst)])
}

func flat(m kalman.Model, name kalman.Part) []float64 { return m.Part(name).RawMatrix().Data }

// at returns the model at some values of its parameters.
func (s *structure) at(values []float64) (kalman.Model, error) {
	m, point := s.base.Clone(), s.typical(values)
	for _, p := range s.parts {
		if err := p.fill(flat(m, p.name), point); err != nil && !p.varies() {
			return m, err
		} else if err != nil {
			for _, at := range p.changing { // Each step has its own, and is checked then.
				flat(m, p.name)[at] = flat(s.base, p.name)[at]
			}
		}
	}
	return m, s.settle(m)
}

// walk calls visit with the point of each step of a series, for a part. Its inputs are those of [Model.Regressors].
// For a part that moves, dt is the time to the next row; otherwise it is the time since the last.
func (s *structure) walk(p *part, values []float64, inputs datasets.Series, series, steps int, visit func(step int, point []float64) error) error {
	point, regressors := s.typical(values), len(s.file.Regressors)
	_, _, controls := s.Dims()
	var rows []float64
	if inputs.Dim > 0 {
		rows = inputs.At(series)
	}
	for step := range steps {
		copy(point[len(values):], rows[step*inputs.Dim+controls:][:regressors])
		point[len(point)-2] = float64(step + 1)
		if from := step; s.timed {
			if p.moves() {
				from = min(step+1, steps-1)
			}
			point[len(point)-1] = rows[(from+1)*inputs.Dim-1]
		}
		if err := visit(step, point); err != nil {
			return &ssm.SeriesError{Series: series, Failure: &ssm.Failure{Step: step, Reason: err.Error()}}
		}
	}
	return nil
}

// appendSteps appends a part's matrix for each step of a series.
func (s *structure) appendSteps(dst []float64, p *part, values []float64, inputs datasets.Series, series, steps int) ([]float64, error) {
	numbers := flat(s.base, p.name)
	err := s.walk(p, values, inputs, series, steps, func(_ int, point []float64) error {
		if slices.ContainsFunc(point, math.IsNaN) {
			return errors.New("a regressor is missing")
		} else if point[len(point)-1] < 0 {
			return errors.New("dt is negative")
		}
		dst = append(dst, numbers...)
		return p.fill(dst[len(dst)-len(numbers):], point)
	})
	return dst, err
}

func (s *structure) checkInputs(data kalman.Data) error {
	_, _, controls := s.Dims()
	want := controls + len(s.Regressors())
	if data.Inputs.Dim != want || want > 0 && (data.Inputs.Check() != nil || !slices.Equal(data.Inputs.Offsets, data.Offsets)) {
		return fmt.Errorf("the model needs %d inputs and then the regressors %q, at every step of every series", controls, s.Regressors())
	}
	return nil
}

// Controls returns the inputs of the control matrix, which are the first.
func (s *structure) Controls(inputs datasets.Series) datasets.Series {
	_, _, controls := s.Dims()
	if controls == 0 {
		return datasets.Series{}
	}
	own := datasets.Series{Offsets: inputs.Offsets, Dim: controls}
	for row := range slices.Chunk(inputs.Values, inputs.Dim) {
		own.Values = append(own.Values, row[:controls]...)
	}
	return own
}

// Resolve returns what a [kalman.Engine] needs to run one model, or one for each series. The data's inputs are the control inputs and
// then the [Model.Regressors]. For a forecast of some steps, future has at least that many further rows of them for each series.
func Resolve(models []Model, data kalman.Data, future datasets.Series, steps int) ([]kalman.Model, kalman.Data, error) {
	s, resolved := models[0].structure, make([]kalman.Model, len(models))
	if err := s.checkInputs(data); err != nil {
		return nil, data, err
	}
	for i, m := range models {
		var err error
		if resolved[i], err = m.Kalman(); err != nil {
			return nil, data, err
		}
	}
	inputs := data.Inputs
	if future.Dim > 0 {
		joined := make([][]float64, data.Count())
		for i := range joined {
			joined[i] = slices.Concat(inputs.At(i), future.At(i)[:steps*future.Dim])
		}
		inputs = datasets.NewSeries(inputs.Dim, joined...)
	}
	data.Inputs, data.Varying = s.Controls(data.Inputs), map[kalman.Part]datasets.Series{}
	for _, p := range s.varying {
		all := datasets.Series{Dim: len(flat(s.base, p.name)), Offsets: []int{0}}
		if err := memory.Check("the matrices that vary", 16*int64(all.Dim)*int64(data.Steps()+steps*data.Count())); err != nil {
			return nil, data, err
		}
		for i := range data.Count() {
			var err error
			if all.Values, err = s.appendSteps(all.Values, p, models[i%len(models)].values(), inputs, i, data.Len(i)+steps); err != nil {
				return nil, data, err
			}
			all.Offsets = append(all.Offsets, len(all.Values)/all.Dim)
			if i < len(models) {
				makeTypical(resolved[i], p, all.At(i))
			}
		}
		data.Varying[p.name] = all
	}
	return resolved, data, nil
}

// makeTypical gives a model the part of its middle step, from which the filter takes its scale.
func makeTypical(m kalman.Model, p *part, steps []float64) {
	own := flat(m, p.name)
	copy(own, steps[len(steps)/len(own)/2*len(own):])
}
