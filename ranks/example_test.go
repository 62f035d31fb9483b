package ranks_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/ranks"
)

// Each rank adds up its part of the numbers, and all get the total. The same code serves a
// process on its own, whose group is nil. Package mpi's example starts several.
func Example() {
	var group *ranks.Group
	numbers, total := []float32{1, 2, 3, 4, 5}, []float32{0}
	first, count := group.Part(len(numbers))
	for _, number := range numbers[first:][:count] {
		total[0] += number
	}
	if err := group.Sum(total); err != nil {
		log.Fatal(err)
	}
	fmt.Println(total[0])
	// Output: 15
}
