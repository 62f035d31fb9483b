package digits_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/digits"
	"github.com/mote/mote/kernels/cpu"
)

// Draw a seven.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := digits.Model()
	if err != nil {
		log.Fatal(err)
	}
	seven, err := model.Sample(context.Background(), device, diffusion.SampleOptions{Count: 1, Class: new(7), Guidance: new(digits.Guidance)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(seven.Shape())
	// Output: (1, 1, 28, 28)
}
