package imageset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets/imageset"
)

func ExampleLoad() {
	digits, err := imageset.Load(context.Background(), "", imageset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d images of %d×%d in %d classes\n", digits.Count, digits.Height, digits.Width, digits.Classes)
	// Output: 10000 images of 28×28 in 10 classes
}
