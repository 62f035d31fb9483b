//go:build ignore

// Choose writes the embedded digits to standard output, given the MNIST training set.
package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"log"
	"os"

	"github.com/mote/mote/datasets/imageset"
)

const classes, perClass, side = 10, 1000, 28

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run choose.go mnist|FOLDER")
	}
	mnist, err := imageset.Load(context.Background(), os.Args[1], imageset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var byClass [classes][][]byte
	for i, label := range mnist.Labels {
		byClass[label] = append(byClass[label], mnist.Pixels[i*side*side:][:side*side])
	}
	idx, _ := binary.Append(nil, binary.BigEndian, []uint32{0x0803, classes * perClass, side, side})
	for i := range classes * perClass {
		idx = append(idx, byClass[i%classes][i/classes]...)
	}
	packed, _ := gzip.NewWriterLevel(os.Stdout, gzip.BestCompression)
	_, err = packed.Write(idx)
	if err := cmp.Or(err, packed.Close()); err != nil {
		log.Fatal(err)
	}
}
