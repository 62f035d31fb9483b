package mpi_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/ranks"
	"github.com/mote/mote/ranks/mpi"
)

// Count 100 items, on the ranks of mpirun if the program was built with -tags mpi, and else alone.
func Example() {
	work := func(group *ranks.Group) error {
		_, own := group.Part(100)
		items := []float32{float32(own)}
		err := group.Sum(items)
		if err == nil && group.Rank() == 0 {
			fmt.Println(items[0], "items")
		}
		return err
	}
	run := func() error {
		if !mpi.Built {
			return work(nil)
		}
		world, err := mpi.Start()
		if err != nil {
			return err
		}
		defer world.Close()
		return ranks.Run(world, work)
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
	// Output: 100 items
}
