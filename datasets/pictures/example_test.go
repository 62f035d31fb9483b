package pictures_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/pictures"
)

func ExampleGrid() {
	values := make([]float32, 20*28*28)
	for i, pixel := range datasets.Digits().Pixels[:len(values)] {
		values[i] = float32(pixel)/127.5 - 1
	}
	picture, err := pictures.Grid(tensor.New(tensor.WithShape(20, 1, 28, 28), tensor.WithBacking(values)), 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(picture.Bounds().Size())
	// Output: (862,174)
}
