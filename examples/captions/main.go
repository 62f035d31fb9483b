// Command captions colours and captions the built-in digits, and scores a model that
// was trained on them. No training image is a blue three.
//
//	go run ./examples/captions make coloured
//	mote train --data coloured --out prompted
//	go run ./examples/captions score prompted
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/mote/mote/datasets"
)

type colour struct {
	name string
	rgb  [3]float64
}

var (
	colours = []colour{
		{"red", [3]float64{1, 0.1, 0.1}}, {"green", [3]float64{0.1, 1, 0.1}}, {"blue", [3]float64{0.2, 0.4, 1}},
		{"yellow", [3]float64{1, 1, 0.1}}, {"purple", [3]float64{0.8, 0.1, 1}},
	}
	digits = []string{"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}
	// Several wordings teach the encoder that the words matter, and not their places.
	wordings = []string{"a %s %s", "a %s %s", "%s %s", "a %[2]s in %[1]s", "the digit %[2]s in %[1]s"}
)

func withheld(c colour, digit int) bool { return c.name == "blue" && digit == 3 }

func main() {
	err := errors.New("usage: captions make FOLDER | captions score CHECKPOINT")
	if len(os.Args) == 3 && os.Args[1] == "make" {
		err = write(os.Args[2], datasets.Digits())
	} else if len(os.Args) == 3 && os.Args[1] == "score" {
		err = score(context.Background(), os.Args[2])
	}
	if err != nil {
		log.SetFlags(0)
		log.Fatal(err)
	}
}

// write makes a new folder of pictures, with a metadata.csv.
func write(dir string, grey *datasets.Images) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	random, metadata := rand.New(rand.NewPCG(0, 0)), []byte("file_name,text\n")
	for i, digit := range grey.Labels {
		c := colours[random.IntN(len(colours))]
		for withheld(c, digit) {
			c = colours[random.IntN(len(colours))]
		}
		picture, name := image.NewRGBA(image.Rect(0, 0, grey.Width, grey.Height)), fmt.Sprintf("%05d.png", i)
		for at, ink := range grey.Pixels[i*grey.ImageSize():][:grey.ImageSize()] {
			level := func(channel int) uint8 { return uint8(c.rgb[channel] * float64(ink)) }
			picture.SetRGBA(at%grey.Width, at/grey.Width, color.RGBA{R: level(0), G: level(1), B: level(2), A: 255})
		}
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if err := cmp.Or(png.Encode(file, picture), file.Close()); err != nil {
			return err
		}
		metadata = fmt.Appendf(metadata, "%s,%s\n", name, fmt.Sprintf(wordings[random.IntN(len(wordings))], c.name, digits[digit]))
	}
	return os.WriteFile(filepath.Join(dir, "metadata.csv"), metadata, 0o666)
}
