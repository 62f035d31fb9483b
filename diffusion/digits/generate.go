//go:build ignore

// Generate stores a checkpoint as the embedded model, in float16:
//
//	go run diffusion/digits/generate.go CHECKPOINT internal/builtin/model
package main

import (
	"log"
	"os"

	"github.com/mote/mote/diffusion"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate CHECKPOINT OUT")
	}
	model, err := diffusion.Load(os.Args[1])
	if err == nil {
		err = model.SaveHalf(os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}
