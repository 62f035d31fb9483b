package text

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/tensorfile"
)

// The largest embedding of one text, with room for T5-XXL's 512 by 4096.
const maxEmbeddingTokens, maxWidth = 1024, 1 << 14

// ReadEmbeddings reads a safetensors file that has a tensor for each text, named by the
// text: [tokens, width], [1, tokens, width] or [width]. Shorter ones are padded with
// zeros, and the empty text is all zeros unless the file has it.
func ReadEmbeddings(path string) (*Encoder, error) {
	file, err := tensorfile.Read(path)
	if err != nil {
		return nil, err
	}
	e, err := fromTensors(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

func fromTensors(file tensorfile.File) (*Encoder, error) {
	e, texts := &Encoder{table: map[string][]float32{}}, slices.Sorted(maps.Keys(file.Tensors))
	for _, text := range texts {
		values, shape := file.Tensors[text].Float32s(), file.Tensors[text].Shape()
		if len(shape) == 0 || len(shape) > 3 || len(shape) == 3 && shape[0] != 1 {
			return nil, fmt.Errorf("the tensor %.80q has the shape %v: store one [tokens, width] for each caption, under the caption as its name", text, shape)
		}
		width := shape[len(shape)-1]
		if e.Width = cmp.Or(e.Width, width); width != e.Width {
			return nil, fmt.Errorf("the embedding of %.80q is %d wide, and that of %.80q is %d: make them all with one model", text, width, texts[0], e.Width)
		}
		e.table[text], e.Tokens = values, max(e.Tokens, len(values)/width)
	}
	e.ChooseExamples(texts)
	return e, cmp.Or(
		advice.CheckRange("the number of embeddings", len(texts), 1, 1<<30),
		advice.CheckRange("the tokens of an embedding", e.Tokens, 1, maxEmbeddingTokens),
		advice.CheckRange("the width of an embedding", e.Width, 1, maxWidth))
}

// Lists reports whether a table of embeddings has one for exactly this text.
func (e *Encoder) Lists(text string) bool { return e.table[text] != nil }

// With returns a table of embeddings that has more, of the same width. It keeps its own
// empty text and at least its own padding, since a model was trained on those.
func (e *Encoder) With(more *Encoder) *Encoder {
	joined := &Encoder{Config: Config{Tokens: max(e.Tokens, more.Tokens), Width: e.Width}, Examples: more.Examples, table: maps.Clone(e.table)}
	for text, values := range more.table {
		if text != "" {
			joined.table[text] = values
		}
	}
	return joined
}

// Checksum identifies the features that a table or a frozen encoder gives some texts.
func (e *Encoder) Checksum(texts []string) string {
	if e.IsFrozen() { // Its features depend on the device, by rounding.
		return e.Frozen.Checksum
	}
	hash := sha256.New()
	hash.Write(fmt.Append(nil, e.Tokens, e.Width))
	for _, text := range slices.Compact(slices.Sorted(slices.Values(append([]string{""}, texts...)))) {
		_ = binary.Write(hash, binary.LittleEndian, e.table[text]) // a hash takes all writes
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (e *Encoder) checkListed(prompt string) error {
	if prompt == "" || e.Lists(prompt) {
		return nil
	}
	// Neighbours in sorted order are enough to show a slip, and are quick among very many.
	const around = 500
	texts := slices.DeleteFunc(slices.Sorted(maps.Keys(e.table)), func(text string) bool { return text == "" })
	at, _ := slices.BinarySearch(texts, prompt)
	return fmt.Errorf("there is no embedding for %.200q, and the nearest is for %.200q: give a file of embeddings that has it",
		prompt, nearest(prompt, texts[max(at-around, 0):min(at+around, len(texts))]))
}
