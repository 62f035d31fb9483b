package lanes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// The running sums of two series of different lengths, a lane for each.
func Example() {
	b := lanes.NewBuilder(1, false)
	sum, first := b.State(1, 1, lanes.Filled(1, 0)), lanes.I(0)
	sum.Put(first, b.Add(sum.Get(first), b.Read(0, 1, 1).Get(first)))
	b.Write(1, sum)

	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	values, sums, starts := []float64{1, 2, 3, 10, 20}, make([]float64, 5), []int{0, 3}
	err = lanes.Run(context.Background(), device, lanes.Job{
		Lengths: []int{3, 2},
		Streams: []lanes.Stream{{Values: values, Starts: starts}, {Values: sums, Starts: starts}},
		Passes:  []lanes.Pass{{Program: b.Finish()}},
	})
	fmt.Println(sums, err, device.Close())
	// Output: [1 3 6 10 30] <nil> <nil>
}

// The gradient of a recursion: three of Newton's steps towards √a, whose slope at 4 is 1/4.
func ExampleBuilder_Gradient() {
	program := lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) {
		x := b.Read(0, 1, 1)
		root, slope := b.Gradient(x, func(t *lanes.Total) {
			a := x.Get(lanes.I(0))
			last := t.Reduce(3, []lanes.Value{a}, func(_ lanes.Index, r []lanes.Value) {
				r[0] = t.Mul(t.Add(r[0], t.Div(a, r[0])), t.Const(0.5))
			})
			t.Term(last[0])
		})
		b.Write(1, b.List(root, slope.Get(lanes.I(0))))
	}}, 1)

	s := cpu.NewStepper(program)
	s.Rows[0][0] = 4
	s.Step()
	fmt.Printf("%.2f %v\n", s.Rows[1], program.Err())
	// Output: [2.00 0.25] <nil>
}
