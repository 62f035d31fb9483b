package cpu_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// Most programs only pass the device to another package. This one calls a kernel itself.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	buffer, err := device.Alloc(8)
	if err != nil {
		log.Fatal(err)
	}
	x, y := kernels.Whole(buffer).Slice(0, 4), kernels.Whole(buffer).Slice(4, 4)
	program, err := device.Compile([]kernels.Call{{Kernel: kernels.SiLU{Len: 4}, In: []kernels.Span{x}, Out: []kernels.Span{y}}})
	if err != nil {
		log.Fatal(err)
	}
	result := make([]float32, 4)
	err = errors.Join(x.Write([]float32{-1, 0, 1, 2}), program.Run(), y.Read(result))
	program.Close()
	buffer.Close()
	if err := errors.Join(err, device.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", result)
	// Output: [-0.269 0.000 0.731 1.762]
}

// A running sum, of numbers that arrive one at a time.
func ExampleStepper() {
	b, first := lanes.NewBuilder(1, false), lanes.I(0)
	sum := b.State(1, 1, lanes.Filled(1, 0))
	sum.Put(first, b.Add(sum.Get(first), b.Read(0, 1, 1).Get(first)))
	b.Write(1, sum)

	stepper := cpu.NewStepper(b.Finish())
	for _, x := range []float64{1, 2, 4} {
		stepper.Rows[0][0] = x
		stepper.Step()
		fmt.Println(stepper.Rows[1])
	}
	// Output:
	// [1]
	// [3]
	// [7]
}
