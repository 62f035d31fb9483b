package diffusion_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/kernels/cpu"
)

// Train on the built-in digits, and draw sevens.
func Example() {
	ctx := context.Background()
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	recipe := diffusion.DefaultRecipe()
	recipe.Budget.Steps = 2 // 900 gives legible digits
	trainer, err := diffusion.NewTrainer(device, datasets.Digits(), recipe)
	if err != nil {
		log.Fatal(err)
	}
	if err := trainer.Train(ctx, nil); err != nil {
		log.Fatal(err)
	}
	model, err := trainer.Model()
	if err != nil {
		log.Fatal(err)
	}
	trainer.Close()

	sevens, err := model.Sample(ctx, device, diffusion.SampleOptions{Count: 4, Class: new(7)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sevens.Shape())
	// Output: (4, 1, 28, 28)
}
