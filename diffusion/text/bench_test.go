package text

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/kernels/cpu"
)

// BenchmarkStart times what comes before a pipeline's first step. MOTE_TEXT_FIXTURES gives it true shapes.
func BenchmarkStart(b *testing.B) {
	device := must(cpu.New(cpu.Options{}))
	defer func() { must(0, device.Close()) }()
	for _, name := range []string{"clip-sd1", "clip-sd2", "clip-xl", "t5-relu"} {
		repo := must(hub.Open(b.Context(), filepath.Join(cmp.Or(os.Getenv("MOTE_TEXT_FIXTURES"), "testdata"), name), hub.Options{}))
		b.Run(name+"/open", func(b *testing.B) {
			for b.Loop() {
				must(OpenPretrained(repo, "text_encoder", "tokenizer"))
			}
		})
		b.Run(name+"/encode", func(b *testing.B) {
			p := must(OpenPretrained(repo, "text_encoder", "tokenizer"))
			p.Tokens = 77
			for b.Loop() {
				find, unmap, err := p.Map()
				must(p.Encode(device, must(find, err), Reading{}, "a lighthouse at dusk", ""))
				unmap()
			}
		})
	}
}
