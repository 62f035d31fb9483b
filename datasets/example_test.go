package datasets_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
)

func ExampleLoad() {
	digits, err := datasets.Load(context.Background(), "", datasets.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d images of %d×%d in %d classes\n", digits.Count, digits.Height, digits.Width, digits.Classes)
	// Output: 10000 images of 28×28 in 10 classes
}

func ExampleGrid() {
	values := make([]float32, 20*28*28)
	for i, pixel := range datasets.Digits().Pixels[:len(values)] {
		values[i] = float32(pixel)/127.5 - 1
	}
	picture, err := datasets.Grid(tensor.New(tensor.WithShape(20, 1, 28, 28), tensor.WithBacking(values)), 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(picture.Bounds().Size())
	// Output: (862,174)
}
