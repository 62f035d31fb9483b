package source

import (
	"fmt"
	"strings"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// Frozen is stored weights in the form that a kernel reads. It stands for the buffer of an argument, which the device
// fills once and shares between programs. See frozen.cuh.
type Frozen struct {
	kernels.Buffer
	Stored kernels.Stored
	Words  int
	// Pack makes the form, in its second argument, from the stored bytes in its first. Without it the form is those bytes.
	Pack *Launch

	element string
	paired  bool
}

var elementNames = [...]string{kernels.ElementFloat32: "float", kernels.ElementFloat16: "F16", kernels.ElementBF16: "BF16"}

func (f *Frozen) span() kernels.Span { return kernels.Span{Buffer: f, Len: f.Words} }

func asStored(s kernels.Stored) kernels.Span {
	return (&Frozen{Stored: s, Words: numeric.CeilDiv(len(s.Bytes), 4), element: elementNames[s.Type]}).span()
}

func isPaired(weights kernels.Span) bool {
	f, frozen := weights.Buffer.(*Frozen)
	return frozen && f.paired
}

// frozenWeights is windowWeights for stored ones. Those of 16 bits stay so beside wider factors, unless taps are added up.
func (l *lowering) frozenWeights(c layer) kernels.Span {
	w, padded := c.forward, l.padded(c.in.Total())
	f := &Frozen{Stored: *c.stored, element: "float"}
	lines, taps := c.out, w.side*w.side
	switch {
	case l.Precision == kernels.BF16:
		f.element = "BF16"
	case c.stored.Type.Size() == 2 && w.spread == 1:
		f.element, f.paired = "Pair<"+elementNames[c.stored.Type]+">", true
		lines = numeric.RoundUp(c.out, 16) / 2
	}
	n := w.phases() * lines * taps * padded
	if kernels.CheckShape(n) != nil {
		l.err = kernels.ErrTooLarge
	}
	f.Words = n * l.factorBytes() / 4
	var table strings.Builder
	for i := range w.phases() * taps {
		fmt.Fprintf(&table, "%d, ", w.tapsAt(i/taps, i%taps))
	}
	k := elementKernel("freeze", n, sizes{
		"Out": c.out, "In": c.in.Total(), "OwnTaps": c.stored.Len() / (c.out * c.in.Total()), "Lines": lines, "Taps": taps, "Padded": padded,
		"Width": widest(4, c.out), "TF32": l.Precision == kernels.TF32,
	})
	k.headers = []string{"hardware", "tile", "frozen"}
	k.extra = fmt.Sprintf("template <class S> Index ownTaps(Index i) {\n  static constexpr Index table[] = {%s};\n  return table[i];\n}\n", &table)
	f.Pack = new(l.prepare(k, spans(asStored(*c.stored)), f.span()))
	return f.span()
}
