package kalman

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// room is how many sources the reflections need: in all, and at each step for the two noises.
type room struct{ sources, process, noise int }

// roomFor returns what serves all the models.
func roomFor(models []Model) room {
	s, diffuse := models[0].sizes(), 0
	var r room
	for _, m := range models {
		r.process, r.noise = max(r.process, len(independent(m.ProcessNoise))), max(r.noise, len(independent(m.ObservationNoise)))
		diffuse = max(diffuse, m.diffuseStates())
	}
	r.sources = recur.Padded(max(s.states+max(diffuse, s.states/3)+r.process+r.noise, 16))
	return r
}

// independent returns a covariance as the factors on as few sources of unit variance as it needs.
func independent(covariance *mat.Dense) (all [][]float64) {
	rows, variances := recur.Sources(covariance)
	for j, variance := range variances {
		if variance > 0 {
			column := mat.Col(nil, j, rows)
			floats.Scale(math.Sqrt(variance), column)
			all = append(all, column)
		}
	}
	return all
}

// sources is the state as factors on independent sources of unit variance, in no order. Under
// the factors, a row marks the sources that are finite, and one those that stand for a diffuse
// start. The others are vacant, and have no factor.
type sources struct {
	*program
	all, root, finite, diffuse lanes.Array
}

func (p *program) sourcesIn(all lanes.Array) sources {
	n := p.states
	return sources{p, all, rowsOf(all, 0, n), rowsOf(all, n, 1), rowsOf(all, n+1, 1)}
}

func (p *program) firstSources(model int) []float64 {
	n, m := p.states, p.models[model]
	all, known := mat.NewDense(n+2, p.room.sources, nil), independent(m.known())
	for j, column := range known {
		all.SetCol(j, append(slices.Clip(column), 1, 0))
	}
	j := len(known)
	for i, diffuse := range m.Diffuse {
		if diffuse {
			all.Set(i, j, math.Sqrt(infinite))
			all.Set(n+1, j, 1)
			j++
		}
	}
	return all.RawMatrix().Data
}

func (s sources) taken(j lanes.Index) lanes.Value { return s.Add(s.finite.Get(j), s.diffuse.Get(j)) }

// admit finds vacant sources for a noise, and returns what adds it to rows of factors.
func (s sources) admit(rows, count int, of func(Model) *mat.Dense) recur.Finish {
	if count == 0 {
		return recur.Plain
	}
	factors := s.param(count, rows, func(m Model) []float64 {
		return append(slices.Concat(independent(of(m))...), make([]float64, count*rows)...)
	})
	places := s.NewArray(count, s.all.Cols)
	s.For(count, func(c lanes.Index) {
		vacant := s.Over(places.Cols, lanes.Largest, func(j lanes.Index) lanes.Value { return s.unless(s.Above(s.taken(j), 0), s.Number(j)) })
		s.Each(places.Cols, func(j lanes.Index) {
			places.Set(c, j, s.Flag(s.at(j, vacant)))
			s.finite.Put(j, s.Add(s.finite.Get(j), places.At(c, j)))
		})
	})
	return func(i, j lanes.Index, sum lanes.Value) lanes.Value {
		for c := range count {
			sum = s.MulAdd(factors.At(lanes.I(c), i), places.At(lanes.I(c), j), sum)
		}
		return sum
	}
}

// crowded tests for too few vacant sources for a step.
func (s sources) crowded() lanes.Test {
	return s.Above(s.Over(s.all.Cols, lanes.Sum, s.taken), float64(s.all.Cols-s.room.process-s.room.noise))
}

// compact leaves at most a finite source for each state, and returns the normals of its reflections.
func (s sources) compact() lanes.Array {
	spare := s.Vector(s.all.Cols, s.finite.Get)
	normals := s.gather(s.root, spare, func(_ lanes.Index, factors lanes.Array) lanes.Value { return s.largest(factors) })
	s.finite.Fill(func(_, j lanes.Index) lanes.Value { return s.Sub(s.finite.Get(j), spare.Get(j)) })
	return normals
}

// dropTraces clears a row's factors on the diffuse sources if they are only the rounding of its diffuse terms, or
// nothing beside its finite ones. It doubts if that is unclear, and returns the rows' diffuse variances.
func (s sources) dropTraces(rows, terms, finiteTerms lanes.Array, doubt doubt) lanes.Array {
	const nothing = 1e-40
	variances := s.variances(rows, s.diffuse)
	trace := func(i lanes.Index) lanes.Test {
		return lanes.IsLess(variances.Get(i), s.MulAdd(terms.Get(i), s.Const(traceBelow*traceBelow), s.Mul(finiteTerms.Get(i), s.Const(nothing))))
	}
	s.For(rows.Rows, func(i lanes.Index) {
		drop := s.Flag(trace(i))
		s.Each(rows.Cols, func(j lanes.Index) {
			rows.Set(i, j, s.MulSub(s.Mul(drop, s.diffuse.Get(j)), rows.At(i, j), rows.At(i, j)))
		})
	})
	doubt.watch(variances, s.Vector(rows.Rows, func(i lanes.Index) lanes.Value { return s.unless(trace(i), s.rooted(terms.Get(i))) }))
	return s.Vector(rows.Rows, func(i lanes.Index) lanes.Value { return s.unless(trace(i), variances.Get(i)) })
}
