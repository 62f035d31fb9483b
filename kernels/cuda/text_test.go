//go:build gpu

package cuda

import (
	"path/filepath"
	"testing"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/text"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

func TestTextEncodersAgreeWithTheCPU(t *testing.T) {
	host := must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	for _, fixture := range []string{"clip-sd1", "t5-gated"} {
		repo := must(hub.Open(t.Context(), filepath.Join("..", "..", "diffusion", "text", "testdata", fixture), hub.Options{}))
		p := must(text.OpenPretrained(repo, "text_encoder", "tokenizer"))
		p.Tokens = 72 // It is over one tile of keys, so that a whole tile is hidden.
		find, unmap, err := p.Map()
		check(t, err)
		encode := func(d kernels.Device) []float32 { return must(p.Encode(d, find, text.Reading{}, "a light"))[0].Hidden }
		for options, tolerance := range precisions() {
			if e := conformance.Error(encode(open(t, options)), encode(host)); !(e < tolerance) {
				t.Errorf("%s with %+v is off by %.2g", fixture, options, e)
			}
		}
		unmap()
	}
}
