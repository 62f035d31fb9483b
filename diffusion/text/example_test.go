package text_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/diffusion/text"
)

// Size an encoder to some captions, and see which prompts it could read.
func Example() {
	encoder, err := text.New(text.NewConfig([]string{"A red seven.", "a blue two"}, 0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(encoder.Check("a blue seven"))
	fmt.Println(encoder.Check("a red sevn"))
	// Output:
	// <nil>
	// the model has not learnt the word "sevn": the nearest that it knows is "seven"
}
