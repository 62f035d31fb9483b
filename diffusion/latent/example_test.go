package latent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/latent"
	"github.com/mote/mote/kernels/cpu"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Draw a picture with a published pipeline, at its own size, steps and guidance.
func Example() {
	ctx, device := context.Background(), must(cpu.New(cpu.Options{}))
	defer func() { _ = device.Close() }()
	pipeline := must(latent.Open(must(hub.Open(ctx, "stabilityai/sd-turbo", hub.Options{})), nil))
	defer pipeline.Close()

	var options latent.Options
	options.Prompts = []string{"a lighthouse at dusk"}
	fmt.Println(must(pipeline.Sample(ctx, device, options)).Shape())
}
