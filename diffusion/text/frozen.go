package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
)

// A frozen encoder is a [Pretrained] one that training leaves as it is. A checkpoint holds only its pin.
// Each token's features are scaled to a root mean square of 1, so that all encoders suit one U-Net, and padding is zeros.

// The tokens of a frozen encoder: its longest caption and some more for longer prompts, within these.
const leastFrozenTokens, mostFrozenTokens = 24, 128

// tokenStep rounds the lengths of texts, so that a few plans serve all.
const tokenStep = 8

// frozen is shared by the copies of an encoder.
type frozen struct {
	lock       sync.Mutex
	pretrained *Pretrained // nil until it is opened
}

// NewFrozen opens a CLIP or T5 by its folder or Hugging Face id, and sizes an encoder to some captions.
// If like is the config of a frozen encoder, the name must lead to the same weights.
func NewFrozen(ctx context.Context, name string, o hub.Options, like Config, captions []string) (*Encoder, error) {
	e := &Encoder{Config: Config{Frozen: like.Frozen}, table: map[string][]float32{}, frozen: new(frozen)}
	if err := e.Open(ctx, name, o); err != nil {
		return nil, err
	}
	p := e.frozen.pretrained
	e.Tokens = max(like.Tokens, leastFrozenTokens)
	for _, caption := range captions {
		e.Tokens = max(e.Tokens, (len(p.Tokenizer.Encode(caption))/tokenStep+2)*tokenStep)
	}
	e.Tokens = min(e.Tokens, p.Tokens, mostFrozenTokens)
	return e, nil
}

// IsFrozen reports whether the encoder is a pretrained one.
func (e *Encoder) IsFrozen() bool { return e.frozen != nil }

// Open finds a frozen encoder's files, and checks that they are those that it began with. A name that is
// not empty says where they now are. Without this call they are opened when they are first needed.
func (e *Encoder) Open(ctx context.Context, name string, o hub.Options) error {
	p, pin, err := e.locate(ctx, cmp.Or(name, e.Frozen.Name), o)
	if err != nil {
		return err
	}
	e.Frozen, e.Width, e.frozen.pretrained = pin, p.Width, p
	return nil
}

func (e *Encoder) locate(ctx context.Context, name string, o hub.Options) (*Pretrained, hub.Pin, error) {
	p, err := openByName(ctx, name, o)
	var pin hub.Pin
	if err == nil {
		pin, err = e.Frozen.Follow(p.repo, p.checksum)
	}
	if err != nil && e.Frozen.Checksum != "" && ctx.Err() == nil {
		err = advice.Errorf("the model needs its text encoder, and %w: restore it, or give its new place with %v", err, advice.Option("TextEncoder"))
	}
	return p, pin, err
}

// openByName takes an encoder's own folder, or a pipeline's.
func openByName(ctx context.Context, name string, o hub.Options) (*Pretrained, error) {
	o.Plain = true
	repo, err := hub.Open(ctx, name, o)
	if err != nil {
		return nil, err
	}
	err = fs.ErrNotExist
	if !repo.Has("text_encoder") {
		_, err = repo.File("config.json")
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return OpenPretrained(repo, "text_encoder", "tokenizer")
	case err != nil:
		return nil, err
	}
	return OpenPretrained(repo, "", "")
}

func (p *Pretrained) checksum() (string, error) {
	find, unmap, err := p.Map()
	if err != nil {
		return "", err
	}
	defer unmap()
	params, err := p.Params()
	if err != nil {
		return "", err
	}
	return component.Checksum(fmt.Append(slices.Clip(p.config), p.Tokenizer.Checksum()), params, find)
}

// pretrained returns a copy that reads the encoder's number of tokens.
func (e *Encoder) pretrained() (_ *Pretrained, err error) {
	f := e.frozen
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.pretrained == nil {
		p, _, err := e.locate(context.Background(), e.Frozen.Name, hub.Options{})
		if err != nil {
			return nil, err
		}
		f.pretrained = p
	}
	p := *f.pretrained
	p.Tokens = min(p.Tokens, e.Tokens)
	return &p, nil
}

func (e *Encoder) checkFrozen(prompt string) error {
	p, err := e.pretrained()
	if err != nil {
		return err
	}
	return p.Check(prompt)
}

// fittingWords returns the start of a caption that a frozen encoder reads whole. Check reports any that cannot be opened.
func (e *Encoder) fittingWords(caption string) string {
	p, err := e.pretrained()
	if err != nil || p.Check(caption) == nil {
		return caption
	}
	words := strings.Fields(caption)
	return strings.Join(words[:p.fitting(words)], " ")
}

// Prepare has a frozen encoder encode the captions that [Input.Set] will be given, and keep them.
// Other encoders need nothing. An error from progress stops the work.
func (e *Encoder) Prepare(device kernels.Device, captions []string, progress func(done, total int) error) error {
	if !e.IsFrozen() {
		return nil
	}
	more, err := e.encodeMissing(device, append([]string{""}, captions...), progress)
	maps.Copy(e.table, more)
	return err
}

// encodeMissing returns the features, without padding, of the texts that the table lacks.
func (e *Encoder) encodeMissing(device kernels.Device, texts []string, progress func(done, total int) error) (map[string][]float32, error) {
	if !e.IsFrozen() {
		return nil, nil
	}
	if texts = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(texts))), e.Lists); len(texts) == 0 {
		return nil, nil
	}
	p, err := e.pretrained()
	if err != nil {
		return nil, err
	}
	byLength, tokens := map[int][]string{}, 0
	for _, text := range texts {
		length := min((len(p.Tokenizer.Encode(text))+tokenStep-1)/tokenStep*tokenStep, p.Tokens)
		byLength[length] = append(byLength[length], text)
		tokens += length
	}
	if err := memory.Check(fmt.Sprintf("holding the features of %d captions", len(texts)), 4*int64(tokens)*int64(p.Width)); err != nil {
		return nil, err
	}
	find, unmap, err := p.Map()
	if err != nil {
		return nil, err
	}
	defer unmap()
	table, reading := map[string][]float32{}, Reading{}
	if progress != nil {
		reading.Progress = func(done int) error { return progress(len(table)+done, len(texts)) }
	}
	for length, some := range byLength {
		p.Tokens = length
		features, err := p.Encode(device, find, reading, some...)
		if err != nil {
			return nil, err
		}
		for i, f := range features {
			table[some[i]] = normaliseRows(f.Hidden[:f.Length*p.Width], p.Width)
		}
	}
	return table, nil
}

func normaliseRows(values []float32, width int) []float32 {
	for row := range slices.Chunk(values, width) {
		squares := 1e-12
		for _, v := range row {
			squares += float64(v) * float64(v)
		}
		scale := float32(math.Sqrt(float64(width) / squares))
		for i := range row {
			row[i] *= scale
		}
	}
	return values
}
