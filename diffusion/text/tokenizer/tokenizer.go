// Package tokenizer turns text into the token ids of CLIP and T5, as transformers does.
//
// A text is cut at its added tokens, such as </s>. Each piece between them is normalised, cut at the added
// tokens that are matched after normalising, and split into words, and a model splits each word.
package tokenizer

import (
	"hash/crc32"
	"slices"
	"strings"
)

// Tokenizer is a vocabulary, with the rules of its family. It is safe for concurrent use.
type Tokenizer struct {
	// Pad is the id that fills a text to its encoder's length, and End the one that closes it.
	Pad, End int
	// MaxLength is the model_max_length of its config, or 0.
	MaxLength int
	// Size is one more than the largest id.
	Size int

	start           []int
	model           model
	raw, normalised addedTokens
}

// model is what differs between the families.
type model interface {
	normalise(text string) string
	// encode appends the ids of a normalised text.
	encode(ids []int, text string) []int
	// ids maps each token to its id.
	ids() map[string]int
}

// Encode returns the ids of a whole text, with the family's start and end tokens. Bytes that are not UTF-8 count as U+FFFD.
func (t *Tokenizer) Encode(text string) []int {
	ids := t.raw.encode(slices.Clone(t.start), strings.ToValidUTF8(text, "\ufffd"), func(ids []int, piece string) []int {
		return t.normalised.encode(ids, t.model.normalise(piece), t.model.encode)
	})
	return append(ids, t.End)
}

// Fit cuts or pads what Encode gave to a length. The end token stays.
func (t *Tokenizer) Fit(ids []int, length int) []int {
	if len(ids) > length {
		return append(slices.Clone(ids[:length-1]), t.End)
	}
	return slices.Concat(ids, slices.Repeat([]int{t.Pad}, length-len(ids)))
}

// Checksum identifies the vocabulary, whichever files it came from.
func (t *Tokenizer) Checksum() (sum uint32) {
	for token, id := range t.model.ids() {
		sum += crc32.Update(uint32(id), crc32.IEEETable, []byte(token))
	}
	return sum
}

// addedTokens lists the tokens that are matched whole, under their first byte.
type addedTokens map[byte][]addedToken

func (a addedTokens) add(token addedToken) {
	a[token.Content[0]] = append(a[token.Content[0]], token)
}

// encode appends the ids of the added tokens in a text, and leaves what lies between them to rest.
func (a addedTokens) encode(ids []int, text string, rest func([]int, string) []int) []int {
	start := 0
	for at := 0; at < len(text); {
		var longest addedToken
		for _, token := range a[text[at]] {
			if len(token.Content) > len(longest.Content) && strings.HasPrefix(text[at:], token.Content) {
				longest = token
			}
		}
		if longest.Content == "" {
			at++
			continue
		}
		ids = append(rest(ids, text[start:at]), longest.ID)
		at += len(longest.Content)
		start = at
	}
	return rest(ids, text[start:])
}
