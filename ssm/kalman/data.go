package kalman

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/internal/recur"
)

// Data is a batch of observations, with whatever else changes from step to step.
type Data struct {
	datasets.Series
	// Inputs are those of a model that has a control matrix. The input of a step acts on the state of the next.
	Inputs datasets.Series
	// Varying gives parts of the model anew at each step: a row with the matrix's elements, row by row. It has a series for
	// each of the data's, or one for them all, which a forecast needs to be longer than the data by its steps.
	// A step's Transition, ProcessNoise, Control and StateOffset lead to the next step.
	// The model's own matrix then gives only the shape and the scale, so make it a typical one.
	Varying map[Part]datasets.Series
}

// varyingID returns the matrix of a part that may vary with time.
func (s sizes) varyingID(part Part) (partID, error) {
	id := part.id()
	if id < 0 || id >= partA1 || part == ProcessScale || s.words(id) == 0 {
		return 0, fmt.Errorf("the model has no matrix %q that can vary with time", part)
	}
	return id, nil
}

// checkStep says what is wrong with one step's value of a part, if anything.
func (s sizes) checkStep(id partID, values []float64) error {
	name := string(partNames[id])
	if len(values) != s.words(id) {
		return fmt.Errorf("%s has %d values at a step, and must have %d", name, len(values), s.words(id))
	}
	if id != partQ && id != partH {
		return recur.CheckValues(name, values)
	}
	n, _ := s.dims(id)
	if slices.Max(values) > mostVariance {
		return errTooVague
	}
	return recur.CheckCovariance(name, mat.NewDense(n, n, values), n)
}

// check says how the data fails to suit that many models, and a forecast of some steps.
func (d Data) check(s sizes, models, ahead int) error {
	if _, err := recur.Match(d.Series, models, s.obsDim); err != nil {
		return err
	}
	if _, err := s.inputsFor(d.Inputs, recur.Lengths(d.Series), false); err != nil {
		return err
	}
	for part, steps := range d.Varying {
		id, err := s.varyingID(part)
		if err != nil {
			return err
		}
		if steps.Check() != nil || steps.Count() != 1 && steps.Count() != d.Count() {
			return fmt.Errorf("the varying %s must have one series, or one for each of the data's", part)
		}
		for i := range d.Count() {
			if have := steps.Len(i % steps.Count()); have < d.Len(i)+ahead {
				return fmt.Errorf("the varying %s has %d steps for series %d, and needs %d", part, have, i, d.Len(i)+ahead)
			}
		}
		var last []float64
		for row := range slices.Chunk(steps.Values, steps.Dim) {
			if slices.Equal(row, last) {
				continue
			}
			if err := s.checkStep(id, row); err != nil {
				return fmt.Errorf("the varying %w", err)
			}
			last = row
		}
	}
	return nil
}

// varying returns the parts that vary.
func (d Data) varying() (flags partFlags) {
	for part := range d.Varying {
		flags[part.id()] = true
	}
	return flags
}

// systemAt returns a system with the matrices of one step of a series.
func (d Data) systemAt(s system, series, step int) *system {
	for part, steps := range d.Varying {
		s.parts[part.id()] = rowOf(steps, series%steps.Count(), step)
	}
	return &s
}

// pickSeries returns a copy of some series, from a step on.
func pickSeries(s datasets.Series, series []int, from int) datasets.Series {
	if s.Dim == 0 {
		return s
	}
	picked := make([][]float64, len(series))
	for k, i := range series {
		picked[k] = s.At(i)[from*s.Dim:]
	}
	return datasets.NewSeries(s.Dim, picked...)
}

// pickVarying is [pickSeries] for the parts that vary. One series that serves all still does.
func (d Data) pickVarying(series []int, from int) map[Part]datasets.Series {
	picked := map[Part]datasets.Series{}
	for part, steps := range d.Varying {
		own := series
		if steps.Count() == 1 {
			own = []int{0}
		}
		picked[part] = pickSeries(steps, own, from)
	}
	return picked
}

// rowOf returns one step of a series, or nil if its steps are empty.
func rowOf(s datasets.Series, series, step int) []float64 {
	if s.Dim == 0 {
		return nil
	}
	return s.At(series)[step*s.Dim:][:s.Dim]
}

// varyingExact reports whether a varying observation noise is singular at some step.
func (d Data) varyingExact(s system) bool {
	steps, varies := d.Varying[ObservationNoise]
	for at := 0; varies && at < len(steps.Values); at += steps.Dim {
		s.parts[partH] = steps.Values[at:][:steps.Dim]
		if s.exact() {
			return true
		}
	}
	return false
}

// factoredNoise returns the UD factors of each step of a varying noise.
func (s *system) factoredNoise(id partID, steps datasets.Series, exact bool) (factored []float64) {
	for row := range slices.Chunk(steps.Values, steps.Dim) {
		factored = append(factored, s.noiseFactors(id, row, exact)...)
	}
	return factored
}

// explain says why a series failed at a step.
func (d Data) explain(series, step int) string {
	switch {
	case slices.ContainsFunc(rowOf(d.Series, series, step), tooLarge):
		return "the observation is too large"
	case step > 0 && recur.CheckValues("", rowOf(d.Inputs, series, step-1)) != nil:
		return "the input of the step before is missing or infinite"
	}
	return "the model gives the observation no variance and it is not as predicted, or the state has overflowed"
}

// tooLarge reports whether an observation's square could overflow.
func tooLarge(v float64) bool { return v > 1e150 || v < -1e150 }
