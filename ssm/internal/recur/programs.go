package recur

import "github.com/mote/mote/kernels/lanes"

// Programs builds the variants of a step at first use. A fit keeps them from one
// iteration to the next, and only their numbers change.
type Programs[M any, V comparable] struct {
	Models []M

	build func([]M, V) *lanes.Program
	built map[V]*lanes.Program
	stale map[V]bool
}

// NewPrograms returns programs that build makes. They must read the models from the slice that it is given.
func NewPrograms[M any, V comparable](build func([]M, V) *lanes.Program) *Programs[M, V] {
	return &Programs[M, V]{build: build, built: map[V]*lanes.Program{}, stale: map[V]bool{}}
}

// Use replaces the models by others of the same shape.
func (p *Programs[M, V]) Use(models []M) {
	if len(models) != len(p.Models) {
		p.Models = make([]M, len(models))
		clear(p.built)
	}
	copy(p.Models, models)
	for v := range p.built {
		p.stale[v] = true
	}
}

// Get returns a variant for the present models.
func (p *Programs[M, V]) Get(v V) *lanes.Program {
	if p.built[v] == nil || p.stale[v] && !p.built[v].Reload() {
		p.built[v] = p.build(p.Models, v)
	}
	delete(p.stale, v)
	return p.built[v]
}
