package arrays_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets/arrays"
)

func ExampleOpen() {
	file, err := arrays.Open(context.Background(), "../../examples/nile.csv", arrays.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	fmt.Println(file.Count, file.Describe())
	// Output: 100 points of 1 value
}
