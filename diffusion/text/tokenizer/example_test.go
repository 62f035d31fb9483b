package tokenizer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/text/tokenizer"
)

// Read a published tokenizer, and pad a prompt to 8 ids.
func Example() {
	files, err := hub.Open(context.Background(), "google-t5/t5-small", hub.Options{})
	if err != nil {
		log.Fatal(err)
	}
	t, err := tokenizer.Open(tokenizer.T5, files, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Fit(t.Encode("a lighthouse"), 8))
}
