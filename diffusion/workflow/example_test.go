package workflow_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mote/mote/diffusion/workflow"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/session"
)

// Draw four sevens from the built-in model into a file, and see whether they are copies of training images.
func Example() {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "sevens")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()

	drawn, err := workflow.SampleJob{
		Session:     session.On(device),
		DrawOptions: workflow.DrawOptions{N: new(4), Class: new("7"), Out: filepath.Join(dir, "sevens.npy")},
	}.Run(ctx)
	if err != nil {
		log.Fatal(err)
	}
	scores, err := workflow.EvaluateJob{
		Session:      session.On(device),
		ScoreOptions: workflow.ScoreOptions{Images: drawn.Out, Only: []workflow.Part{workflow.Nearest}},
	}.Run(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores.Images, "images,", *scores.Samples.Copies, "copies")
	fmt.Println(os.RemoveAll(dir), device.Close())
	// Output:
	// 4 images, 0 copies
	// <nil> <nil>
}
