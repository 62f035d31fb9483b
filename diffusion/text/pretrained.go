package text

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/diffusion/text/tokenizer"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Pretrained is CLIP's or T5's text encoder with its tokenizer, as transformers saves them.
type Pretrained struct {
	Tokenizer *tokenizer.Tokenizer
	// Tokens is the length to which texts are padded. It starts as the model's most, and may be lowered.
	Tokens int
	// Width and PooledWidth are those of [Features]. T5 has no pooled output.
	Width, PooledWidth int

	repo       *hub.Repo
	config     []byte
	folder     string
	family     tokenizer.Family
	clip       nn.CLIPConfig
	t5         nn.T5Config
	vocabulary int
}

// OpenPretrained reads an encoder's config and its tokenizer from two folders of a model, which may be "". It reads no weights.
func OpenPretrained(repo *hub.Repo, encoderFolder, tokenizerFolder string) (*Pretrained, error) {
	p, err := component.Read(repo, path.Join(encoderFolder, "config.json"), func(data []byte) (*Pretrained, error) {
		p := &Pretrained{repo: repo, folder: encoderFolder, config: data}
		return p, p.parse(data)
	})
	if err != nil {
		return nil, err
	}
	if p.Tokenizer, err = tokenizer.Open(p.family, repo, tokenizerFolder); err != nil {
		return nil, err
	}
	if p.Tokenizer.Size > p.vocabulary {
		return nil, fmt.Errorf("%s: the encoder has %d tokens, and its tokenizer %d: they are of different models",
			repo.Name, p.vocabulary, p.Tokenizer.Size)
	}
	if p.Tokenizer.MaxLength >= 2 {
		p.Tokens = min(p.Tokens, p.Tokenizer.MaxLength)
	}
	return p, nil
}

func (p *Pretrained) parse(data []byte) (err error) {
	var header struct {
		Type string `json:"model_type"`
	}
	if err := config.Peek(data, &header); err != nil {
		return err
	}
	switch header.Type {
	case "clip_text_model", "clip":
		p.clip, err = nn.ParseCLIPConfig(data)
		p.family, p.vocabulary, p.Tokens = tokenizer.CLIP, p.clip.Vocabulary, p.clip.Positions
		p.Width, p.PooledWidth = p.clip.Width, cmp.Or(p.clip.Projection, p.clip.Width)
	case "t5":
		const trainedLength = 512
		p.t5, err = nn.ParseT5Config(data)
		p.family, p.vocabulary, p.Tokens, p.Width = tokenizer.T5, p.t5.Vocabulary, trainedLength, p.t5.Width
	default:
		return fmt.Errorf("its model_type is %.40q, and mote has only the text encoders of CLIP and T5", header.Type)
	}
	return err
}

// Projects reports whether the pooled output passes through a projection.
func (p *Pretrained) Projects() bool { return p.clip.Projection > 0 }

// Check says that a prompt is too long, if it is.
func (p *Pretrained) Check(prompt string) error {
	n := len(p.Tokenizer.Encode(prompt))
	if n <= p.Tokens {
		return nil
	}
	words := strings.Fields(prompt)
	return fmt.Errorf("the prompt has %d tokens, and the text encoder reads %d, so it would not see %.60q: shorten it",
		n, p.Tokens, strings.Join(words[p.fitting(words):], " "))
}

// fitting returns how many of the first words the encoder reads.
func (p *Pretrained) fitting(words []string) int {
	return sort.Search(len(words), func(i int) bool { return len(p.Tokenizer.Encode(strings.Join(words[:i+1], " "))) > p.Tokens })
}

// Finder gives each parameter's stored weights.
type Finder = component.Finder

// Params lists the parameters, under the names that published checkpoints give them.
func (p *Pretrained) Params() ([]nn.Param, error) {
	g := nn.NewGraph()
	p.build(g, 1, Reading{})
	return g.Params(), g.Err()
}

// Map maps the weights' files, which it may have to fetch. They last until unmap is called.
func (p *Pretrained) Map() (find Finder, unmap func(), err error) {
	params, err := p.Params()
	if err != nil {
		return nil, nil, err
	}
	names := map[string]string{}
	for _, param := range params {
		names[plainName(param.Name)] = param.Name
	}
	return component.MapRenamed(p.repo, p.folder, "model", func(name string) string {
		name = plainName(name)
		if names[name] == "" && strings.HasPrefix(name, "encoder.") {
			return name // A layer too many is an error, unlike T5's decoder or CLIP's image encoder.
		}
		return names[name]
	}, params)
}

// plainName is the same for the names that releases of transformers give one tensor.
func plainName(name string) string {
	return strings.Replace(strings.TrimPrefix(name, "text_model."), "encoder.embed_tokens.", "shared.", 1)
}

// Reading says what [Pretrained.Encode] returns.
type Reading struct {
	// Penultimate takes CLIP's states before its last layer and norm, as Stable Diffusion XL does.
	Penultimate bool
	// Progress, if set, hears how many texts are done. An error from it stops the work.
	Progress func(done int) error
}

// Features is what an encoder makes of one text.
type Features struct {
	Hidden []float32 // [Tokens][Width]
	Pooled []float32 // CLIP's last state at the end token, under its projection if it has one
	Length int       // of the tokens that are not padding
}

// network is the encoder in a graph. T5 has the mask, and CLIP the pooled output.
type network struct{ ids, mask, hidden, pooled nn.Value }

func (p *Pretrained) build(g *nn.Graph, batch int, r Reading) (n network) {
	n.ids, n.mask = g.Input("ids", batch, p.Tokens), g.Input("mask", batch, p.Tokens)
	if p.family == tokenizer.T5 {
		n.hidden = p.t5.Build(g, n.ids, n.mask)
		n.pooled = n.hidden
		return n
	}
	out := p.clip.Build(g, n.ids)
	n.hidden, n.pooled = out.Last, out.Projected
	if r.Penultimate {
		n.hidden = out.Penultimate
	}
	return n
}

// Encode returns the features of each text, which do not depend on the others. It cuts one that [Pretrained.Check] would refuse.
func (p *Pretrained) Encode(device kernels.Device, find Finder, r Reading, texts ...string) ([]Features, error) {
	if r.Penultimate && p.family != tokenizer.CLIP {
		return nil, errors.New("only CLIP is read at its penultimate layer")
	}
	// Short texts go together, so that the weights are read less often. The count must not depend on the texts.
	const rows = 128
	batch, g := max(rows/p.Tokens, 1), nn.NewGraph()
	n := p.build(g, batch, r)
	weights, err := nn.StoredWeights(g.Params(), find)
	if err != nil {
		return nil, err
	}
	plan, err := nn.Compile(device, g, weights, n.hidden, n.pooled)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	var features []Features
	for some := range slices.Chunk(texts, batch) {
		more, err := p.run(plan, n, some)
		if err != nil {
			return nil, err
		}
		features = append(features, more...)
		if r.Progress != nil {
			if err := r.Progress(len(features)); err != nil {
				return nil, err
			}
		}
	}
	return features, nil
}

func (p *Pretrained) run(plan *nn.Plan, n network, texts []string) ([]Features, error) {
	ids, mask := make([]float32, n.ids.Len()), make([]float32, n.mask.Len())
	hidden, pooled := make([]float32, n.hidden.Len()), make([]float32, n.pooled.Len())
	features := make([]Features, len(texts))
	for i, text := range texts {
		whole := p.Tokenizer.Encode(text)
		fitted, first := p.Tokenizer.Fit(whole, p.Tokens), i*p.Tokens
		for at, id := range fitted {
			ids[first+at] = float32(id)
			if at >= len(whole) {
				mask[first+at] = float32(math.Inf(-1))
			}
		}
		features[i] = Features{
			Hidden: hidden[first*p.Width:][:p.Tokens*p.Width],
			Pooled: pooled[(first+slices.Index(fitted, p.Tokenizer.End))*p.PooledWidth:][:p.PooledWidth],
			Length: min(len(whole), p.Tokens),
		}
	}
	if err := errors.Join(plan.Set(n.ids, ids), plan.Set(n.mask, mask)); err != nil {
		return nil, err
	}
	if err := plan.Compute(n.hidden, hidden); err != nil {
		return nil, err
	}
	if err := plan.Get(n.pooled, pooled); err != nil {
		return nil, err
	}
	for i, f := range features {
		features[i].Pooled = slices.Clone(f.Pooled)
		if !numeric.AllFinite(slices.Concat(f.Hidden, f.Pooled)) {
			return nil, errors.New("the text encoder gave NaN or infinity: its weights are corrupt")
		}
	}
	return features, nil
}
