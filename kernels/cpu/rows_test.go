package cpu

import (
	"slices"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

// Compiled code moves some words straight between registers and rows, and plain Go never does.
func TestRowsMoveInTheProgramsOrder(t *testing.T) {
	const in, temporary, out, alias, count, steps = 0, 1, 2, 3, 37, 5
	at := lanes.I(0)
	for name, step := range map[string]func(b *lanes.Builder, state, row lanes.Array){
		"a state that is written": func(b *lanes.Builder, state, row lanes.Array) {
			state.Put(at, b.Add(state.Get(at), row.Get(at)))
			b.Write(temporary, state)
		},
		"a state that changes after": func(b *lanes.Builder, state, row lanes.Array) {
			b.Write(temporary, state)
			state.Put(at, b.Add(state.Get(at), row.Get(at)))
		},
		"a row that is changed": func(b *lanes.Builder, _, row lanes.Array) {
			b.When(b.Above(row.Get(at), 90), func() { row.Put(at, b.Const(-1)) })
			b.Write(temporary, row)
		},
		"two writes": func(b *lanes.Builder, _, row lanes.Array) {
			second, first := b.List(b.Neg(row.Get(at))), b.List(b.Sqrt(row.Get(at)))
			b.Write(temporary, first)
			b.Write(temporary, second)
		},
		"streams that overlap": func(b *lanes.Builder, state, row lanes.Array) {
			b.Write(alias, b.List(b.Add(state.Get(at), b.Const(1))))
			b.Write(temporary, b.List(b.Neg(row.Get(at))))
		},
		"a lookup that is used under a guard": func(b *lanes.Builder, state, row lanes.Array) {
			found := b.Lookup(b.Table(3, 2, []float64{2, 3, 5, 7, 11, 13}), b.Div(row.Get(at), b.Const(60)))
			b.When(b.Above(row.Get(at), 30), func() { state.Put(at, b.Add(state.Get(at), found.Get(lanes.I(1)))) })
			b.Write(temporary, b.List(b.Mul(state.Get(at), found.Get(at))))
		},
	} {
		forward, back := lanes.NewBuilder(1, true), lanes.NewBuilder(1, true)
		step(forward, forward.State(1, 1, lanes.Filled(1, 2)), forward.Read(in, 1, 1))
		back.Write(out, back.List(back.Add(back.Read(temporary, 1, 1).Get(at), back.Const(0.5))))
		passes := []lanes.Pass{{Program: forward.Finish()}, {Program: back.Finish(), Reverse: true}}
		var want []float64
		for _, set := range slices.Backward(InstructionSets()) {
			values, starts := make([]float64, 2*count*steps), make([]int, count)
			for i := range count * steps {
				values[i], starts[i/steps] = float64(i), i/steps*steps
			}
			data, d := lanes.Stream{Values: values, Starts: starts}, open(t, Options{Instructions: set})
			streams := []lanes.Stream{in: data, out: {Values: values[count*steps:], Starts: starts}, alias: data}
			if err := lanes.Run(t.Context(), d, lanes.Job{Lengths: slices.Repeat([]int{steps}, count), Streams: streams, Passes: passes}); err != nil {
				t.Fatal(err)
			}
			if _ = d.Close(); want == nil {
				want = values
			} else if !slices.Equal(values, want) {
				t.Errorf("%s, on %s: got %v, want %v", name, set, values, want)
			}
		}
	}
}
