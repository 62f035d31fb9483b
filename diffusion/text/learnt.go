package text

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/nn"
)

// Config is the shape of an encoder. Only a learnt one has Layers, Heads and a Vocabulary.
type Config struct {
	Tokens int `json:"tokens"`
	Width  int `json:"width"`
	Layers int `json:"layers,omitempty"`
	Heads  int `json:"heads,omitempty"`
	// Vocabulary lists the words. Word i has row i + 1 of the embedding, and row 0 is padding.
	Vocabulary []string `json:"vocabulary,omitempty"`
	// Frozen names a pretrained encoder.
	Frozen hub.Pin `json:"frozen,omitzero"`
}

// NewConfig sizes an encoder to some captions. A width of 0 suits their vocabulary.
func NewConfig(captions []string, width int) Config {
	c := Config{Width: 64, Layers: 1}.Extended(captions)
	if len(c.Vocabulary) > 256 {
		c.Width, c.Layers = 128, 2
	}
	if c.Width, c.Heads = cmp.Or(width, c.Width), 1; c.Width%32 == 0 {
		c.Heads = c.Width / 32
	}
	return c
}

// Extended returns the config with room for more captions. Its words keep their rows.
func (c Config) Extended(captions []string) Config {
	words, longest := count(captions)
	known := index(c.Vocabulary)
	words = slices.Concat(c.Vocabulary, slices.DeleteFunc(words, func(word string) bool { return known[word] > 0 }))
	c.Vocabulary, c.Tokens = words[:min(len(words), MaxVocabulary)], max(c.Tokens, min((longest/8+1)*8, MaxTokens))
	return c
}

// New returns a learnt encoder, without weights.
func New(c Config) (*Encoder, error) {
	if len(c.Vocabulary) == 0 {
		return nil, errors.New("the captions have no words: give some, or train without captions")
	}
	if err := cmp.Or(
		advice.CheckRange("the size of the vocabulary", len(c.Vocabulary), 1, MaxVocabulary),
		advice.CheckRange("the text encoder's tokens", c.Tokens, 1, MaxTokens),
		advice.CheckRange("the text encoder's width", c.Width, 2, maxWidth),
		advice.CheckRange("the text encoder's layers", c.Layers, 0, 32),
		advice.CheckRange("the text encoder's heads", c.Heads, 1, c.Width),
	); err != nil {
		return nil, err
	}
	return &Encoder{Config: c, ids: index(c.Vocabulary)}, nil
}

func index(vocabulary []string) map[string]int {
	ids := make(map[string]int, len(vocabulary))
	for i, word := range vocabulary {
		ids[word] = i + 1
	}
	return ids
}

// Params lists the encoder's parameters, whose names all start with "text.".
func (e *Encoder) Params() ([]nn.Param, error) {
	g := nn.NewGraph()
	e.Input(g, 1)
	return g.Params(), g.Err()
}

// build adds a transformer that normalises before each branch.
func (e *Encoder) build(g *nn.Graph, ids nn.Value) nn.Value {
	if g.Err() != nil {
		return nn.Value{}
	}
	batch := ids.Shape()[0]
	// The positions are one row of a table, and an input that is never set is zero. They are
	// kept faint, so that a word is still itself in a place where no caption had it.
	positions := g.Embedding("text.positions", 1, e.Tokens*e.Width, g.Input("zeros", batch))
	h := g.Add(g.Embedding("text.words", len(e.Vocabulary)+1, e.Width, ids), g.Affine(0.25, 0, g.Reshape(positions, batch, e.Tokens, e.Width)))
	for i := range e.Layers {
		h = g.TransformerBlock(fmt.Sprint("text.layers.", i), e.Heads, h, nn.Value{})
	}
	return g.LayerNorm("text.norm", h)
}

// read returns a caption's known words, as far as they fit.
func (e *Encoder) read(caption string) []string {
	words := slices.DeleteFunc(Words(caption), e.unknown)
	return words[:min(len(words), e.Tokens)]
}

// Shortened counts the captions of which the encoder leaves words out.
func (e *Encoder) Shortened(captions []string) (n int) {
	for _, caption := range captions {
		if e.Readable(caption) != caption {
			n++
		}
	}
	return n
}

// Readable returns a caption without the words that training would leave out of it.
func (e *Encoder) Readable(caption string) string {
	if e.IsFrozen() {
		return e.fittingWords(caption)
	}
	if !e.Learnt() || e.checkWords(caption) == nil {
		return caption
	}
	return strings.Join(e.read(caption), " ")
}

// UnknownWord is one that a learnt encoder has not learnt, and the most like it that it has.
type UnknownWord struct{ Word, Nearest string }

// Known returns a prompt without its unknown words, and those. Only a learnt encoder has any.
func (e *Encoder) Known(prompt string) (rest string, unknown []UnknownWord) {
	words := Words(prompt)
	for _, word := range words {
		if e.Learnt() && e.unknown(word) {
			unknown = append(unknown, UnknownWord{word, nearest(word, e.Vocabulary)})
		}
	}
	if unknown == nil {
		return prompt, nil
	}
	return strings.Join(slices.DeleteFunc(words, e.unknown), " "), unknown
}

func (e *Encoder) unknown(word string) bool { return e.ids[word] == 0 }

func (e *Encoder) checkWords(prompt string) error {
	words := Words(prompt)
	if i := slices.IndexFunc(words, e.unknown); i >= 0 {
		return fmt.Errorf("the model has not learnt the word %q: the nearest that it knows is %q", words[i], nearest(words[i], e.Vocabulary))
	}
	if len(words) > e.Tokens {
		return fmt.Errorf("the prompt has %d words, and this model reads %d: shorten it", len(words), e.Tokens)
	}
	return nil
}
