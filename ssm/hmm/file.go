package hmm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/ssm/internal/modelfile"
	"github.com/mote/mote/ssm/markov"
)

// The kinds of emission, as model files spell them.
const (
	categoricalKind = "categorical"
	poissonKind     = "poisson"
	gaussianKind    = "gaussian"
	mixtureKind     = "mixture"
)

type file[Emission any] struct {
	Series     string      `json:"series,omitempty"`
	Columns    []string    `json:"columns,omitempty"`
	States     []string    `json:"states,omitempty"`
	Start      []float64   `json:"start"`
	Transition [][]float64 `json:"transition"`
	Emission   Emission    `json:"emission"`
}

type categoricalFile struct {
	Kind          string      `json:"kind"`
	Symbols       []string    `json:"symbols,omitempty"`
	Probabilities [][]float64 `json:"probabilities"`
}

// poissonFile has a rate for each state, or a row of them.
type poissonFile[Rate any] struct {
	Kind  string `json:"kind"`
	Rates []Rate `json:"rates"`
}

// gaussianFile has a row and a matrix for each state; a mixture has a list of them.
type gaussianFile[Row, Matrix any] struct {
	Kind        string      `json:"kind"`
	Weights     [][]float64 `json:"weights,omitempty"`
	Means       []Row       `json:"means"`
	Variances   []Row       `json:"variances,omitempty"`
	Covariances []Matrix    `json:"covariances,omitempty"`
}

type (
	plainFile   = gaussianFile[[]float64, [][]float64]
	mixtureFile = gaussianFile[[][]float64, [][][]float64]
)

// Load reads a model file: one model, or a list with one for each series.
func Load(path string) ([]Model, error) { return modelfile.Load(path, Parse) }

// Parse reads a model in JSON, and checks it.
func Parse(data []byte) (m Model, err error) {
	var f file[modelfile.Part]
	if err := modelfile.Parse(data, modelfile.Hidden, &f); err != nil {
		return m, err
	}
	if m.Chain, err = markov.New(f.States, f.Start, f.Transition); err != nil {
		return m, err
	}
	m.Series, m.Columns = f.Series, f.Columns
	if m.Emission, err = parseEmission(f.Emission, len(m.Start)); err != nil {
		return m, fmt.Errorf("emission: %w", err)
	}
	return m, m.Check()
}

func parseEmission(part modelfile.Part, states int) (e Emission, err error) {
	var r modelfile.Reader
	switch part.Kind() {
	case categoricalKind:
		var f categoricalFile
		err = part.Parse(&f)
		e = Categorical{f.Symbols, r.Matrix("probabilities", f.Probabilities)}
	case poissonKind:
		e, err = parsePoisson(part, states)
	case gaussianKind:
		var f plainFile
		err = part.Parse(&f)
		if f.Weights != nil {
			err = errors.New(`weights belong to the kind "mixture"`)
		}
		e = readGaussian(&r, f.Means, f.Variances, f.Covariances, nil)
	case mixtureKind:
		var f mixtureFile
		err = part.Parse(&f)
		if err == nil && (len(f.Weights) == 0 || ragged(f.Means, f.Weights) || ragged(f.Variances, f.Weights) || ragged(f.Covariances, f.Weights)) {
			err = errors.New("a mixture needs weights, and as many components in every state")
		}
		e = readGaussian(&r, slices.Concat(f.Means...), slices.Concat(f.Variances...), slices.Concat(f.Covariances...), f.Weights)
	default:
		err = advice.CheckChoice("kind", part.Kind(), categoricalKind, poissonKind, gaussianKind, mixtureKind)
	}
	return e, cmp.Or(err, r.Err)
}

func parsePoisson(part modelfile.Part, states int) (Poisson, error) {
	var rows poissonFile[[]float64]
	if part.Parse(&rows) != nil {
		var f poissonFile[float64]
		if err := part.Parse(&f); err != nil {
			return Poisson{}, err
		}
		rows.Rates = grouped(f.Rates, 1)
	}
	var r modelfile.Reader
	if r.Matrix("rates", rows.Rates); r.Err == nil && len(rows.Rates) != states {
		r.Err = errRates(states)
	}
	return Poisson{slices.Concat(rows.Rates...)}, r.Err
}

func readGaussian(r *modelfile.Reader, means, variances [][]float64, covariances [][][]float64, weights [][]float64) Gaussian {
	g := Gaussian{Means: r.Matrix("means", means), Variances: r.Matrix("variances", variances), Weights: r.Matrix("weights", weights)}
	for i, rows := range covariances {
		g.Covariances = append(g.Covariances, r.Matrix(fmt.Sprintf("covariances[%d]", i), rows))
	}
	return g
}

func ragged[T any](lists [][]T, weights [][]float64) bool {
	return slices.ContainsFunc(lists, func(list []T) bool { return len(list) != len(weights[0]) })
}

// JSON returns the model file that [Parse] reads back exactly.
func (m Model) JSON() ([]byte, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	f := file[any]{Series: m.Series, Columns: m.Columns, States: m.States, Start: m.Start, Transition: modelfile.Rows(m.Transition)}
	switch e := m.Emission.(type) {
	case Categorical:
		f.Emission = categoricalFile{categoricalKind, e.Symbols, modelfile.Rows(e.Probabilities)}
	case Poisson:
		f.Emission = poissonFile[float64]{poissonKind, e.Rates}
		if m.Dim() > 1 {
			f.Emission = poissonFile[[]float64]{poissonKind, grouped(e.Rates, m.Dim())}
		}
	case Gaussian:
		plain := plainFile{Kind: gaussianKind, Means: modelfile.Rows(e.Means), Variances: modelfile.Rows(e.Variances)}
		for _, c := range e.Covariances {
			plain.Covariances = append(plain.Covariances, modelfile.Rows(c))
		}
		f.Emission = plain
		if e.Weights != nil {
			n, weights := e.perState(), modelfile.Rows(e.Weights)
			f.Emission = mixtureFile{mixtureKind, weights, grouped(plain.Means, n), grouped(plain.Variances, n), grouped(plain.Covariances, n)}
		}
	default:
		return nil, errors.New("supplied log-likelihoods have no model file")
	}
	return modelfile.Format(f)
}

func grouped[T any](list []T, n int) [][]T { return slices.Collect(slices.Chunk(list, n)) }

// MarshalJSON returns the model file.
func (m Model) MarshalJSON() ([]byte, error) { return m.JSON() }

// UnmarshalJSON reads a model file, as [Parse] does.
func (m *Model) UnmarshalJSON(data []byte) error { return modelfile.Unmarshal(data, m, Parse) }

// Save writes a model file, whole or not at all.
func (m Model) Save(path string) error { return atomicfile.Save(path, m.JSON) }
