// Package text turns captions and prompts into the features that a U-Net's
// cross-attention reads. An [Encoder] is a small transformer that is trained with the
// U-Net, a frozen CLIP or T5, or a table of embeddings that another model made.
// [Pretrained] runs CLIP and T5 as transformers does.
//
// Features are padded to one length and have no mask. The empty prompt stands for
// "no caption", which guidance needs.
package text

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Encoder gives each text Tokens features of Width numbers.
type Encoder struct {
	Config
	// Examples are captions that the encoder takes, for when no prompt is given.
	Examples []string
	// Weights are those of a learnt encoder, once it has some.
	Weights *nn.Weights

	ids    map[string]int       // of a learnt encoder's words
	table  map[string][]float32 // or else the embeddings, without padding
	frozen *frozen              // fills the table, if the encoder is a pretrained one
}

// Learnt reports whether the encoder is a network that trains with the U-Net.
func (e *Encoder) Learnt() bool { return e.table == nil }

// Check says why a prompt cannot be encoded exactly, if it cannot.
func (e *Encoder) Check(prompt string) error {
	if e.Learnt() {
		return e.checkWords(prompt)
	}
	if e.IsFrozen() {
		return e.checkFrozen(prompt)
	}
	return e.checkListed(prompt)
}

// Encode returns the features of each prompt, [Tokens][Width]. They do not depend on the other prompts.
func (e *Encoder) Encode(device kernels.Device, prompts ...string) ([][]float32, error) {
	for _, prompt := range prompts {
		if err := e.Check(prompt); err != nil {
			return nil, err
		}
	}
	fresh, err := e.encodeMissing(device, prompts, nil)
	if err != nil {
		return nil, err
	}
	features := make([][]float32, len(prompts))
	for i, prompt := range prompts {
		features[i] = make([]float32, e.Tokens*e.Width)
		copy(features[i], e.table[prompt])
		copy(features[i], fresh[prompt])
	}
	if !e.Learnt() {
		return features, nil
	}
	g := nn.NewGraph()
	input := e.Input(g, 1)
	plan, err := nn.Compile(device, g, e.Weights, input.Features)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	for i, prompt := range prompts {
		input.Set(0, prompt)
		if err := input.Send(plan); err != nil {
			return nil, err
		}
		if err := plan.Compute(input.Features, features[i]); err != nil {
			return nil, err
		}
	}
	return features, nil
}

// Input is the encoder within a graph, so that it can be trained with what reads it.
type Input struct {
	Features nn.Value // [batch, Tokens, Width]

	encoder *Encoder
	value   nn.Value
	values  []float32
}

// Input adds the encoder to a graph, for a batch of captions.
func (e *Encoder) Input(g *nn.Graph, batch int) *Input {
	if !e.Learnt() {
		features := g.Input("embeddings", batch, e.Tokens, e.Width)
		return &Input{Features: features, encoder: e, value: features}
	}
	ids := g.Input("words", batch, e.Tokens)
	return &Input{Features: e.build(g, ids), encoder: e, value: ids}
}

// Set gives one item of the batch its caption. What [Encoder.Check] would refuse is left out.
func (in *Input) Set(item int, caption string) {
	if in.values == nil { // not before compiling, which refuses a batch that is too large
		in.values = make([]float32, in.value.Len())
	}
	n := len(in.values) / in.value.Shape()[0]
	row := in.values[item*n:][:n]
	clear(row)
	if !in.encoder.Learnt() {
		copy(row, in.encoder.table[caption])
		return
	}
	for i, word := range in.encoder.read(caption) {
		row[i] = float32(in.encoder.ids[word])
	}
}

// Send copies the captions to a plan of the graph.
func (in *Input) Send(plan *nn.Plan) error { return plan.Set(in.value, in.values) }

// ChooseExamples takes up to ten different captions from all over the list, as the encoder reads them.
func (e *Encoder) ChooseExamples(captions []string) {
	e.Examples = nil
	left := slices.Compact(slices.Sorted(slices.Values(captions)))
	for i := 0; len(e.Examples) < 10 && len(left) > 0; i++ {
		// Multiples of the golden ratio spread evenly, however many are taken.
		at := int(float64(i)*math.Phi*float64(len(left))) % len(left)
		caption := e.Readable(left[at])
		left = slices.Delete(left, at, at+1)
		if strings.TrimSpace(caption) != "" {
			e.Examples = append(e.Examples, caption)
		}
	}
}
