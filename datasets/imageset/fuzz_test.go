package imageset

import (
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"

	"github.com/mote/mote/datasets/internal/datatest"
)

// fuzzDecoders checks that no file makes a decoder panic or return an invalid set.
func fuzzDecoders(f *testing.F, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		unlabelled := tiny
		for _, read := range []func(*input.File) (*datasets.Images, error){decodeImages, labelling(&unlabelled)} {
			if im, err := input.Decode(t.Context(), file, read); err == nil {
				datatest.Must(t, im.Check())
			}
		}
	})
}

func FuzzIDX(f *testing.F) { fuzzDecoders(f, tinyImages, tinyLabels, datatest.Gzipped(tinyImages)) }

func FuzzNPY(f *testing.F) {
	fuzzDecoders(f,
		datatest.NPY("|u1", "True", "(3, 1, 2)", tiny.Pixels),
		datatest.NPY(">f4", "False", "(3, 1)", []float32{3, 0, 1}),
		datatest.NPY("<f8", "True", "()", []float64{1}))
}

func FuzzTextLabels(f *testing.F) { fuzzDecoders(f, []byte("\ufefflabel\r\n3.0\r\n0\r\n1e0")) }
