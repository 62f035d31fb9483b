package vae_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Turn a photograph into Stable Diffusion's latents.
func Example() {
	ctx, device := context.Background(), must(cpu.New(cpu.Options{}))
	defer func() { _ = device.Close() }()
	autoencoder := must(vae.Open(must(hub.Open(ctx, "stabilityai/sd-vae-ft-mse", hub.Options{}))))
	defer autoencoder.Close()
	codec := must(autoencoder.Codec(device, nn.Size{Height: 512, Width: 512}, 0))
	defer codec.Close()

	photo := must(pictures.Read(ctx, "photo.jpg", datasets.Format{Height: 512, Width: 512, Channels: 3}))
	latents := make([]float32, 4*64*64)
	fmt.Println(codec.Encode(latents, photo.Float32s()))
}
