package hub_test

import (
	"fmt"

	"github.com/mote/mote/datasets/hub"
)

// Tell an id from a path, as Open does.
func ExampleIsID() {
	fmt.Println(hub.IsID("google-t5/t5-small"), hub.IsID("./models/t5-small"))
	// Output: true false
}
