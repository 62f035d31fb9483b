package markov_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/ssm/markov"
)

func Example() {
	weather, err := markov.New([]string{"sunny", "rainy"}, []float64{0, 1}, [][]float64{{0.9, 0.1}, {0.3, 0.7}})
	if err != nil {
		log.Fatal(err)
	}
	soon, err := weather.Distribution(context.Background(), 2)
	if err != nil {
		log.Fatal(err)
	}
	run, err := weather.Stationary(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("in two days %.2f, in the long run %.2f\n", soon, run.Average)
	// Output: in two days [0.48 0.52], in the long run [0.75 0.25]
}
