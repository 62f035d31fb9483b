package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/utf"
)

// Family is a kind of tokenizer.
type Family int

// The families.
const (
	CLIP Family = iota // reads tokenizer.json, or else vocab.json and merges.txt
	T5                 // reads tokenizer.json
)

// addedToken is written as an object, or as its content alone.
type addedToken struct {
	ID         int    `json:"id"`
	Content    string `json:"content"`
	Normalised bool   `json:"normalized"`
	SingleWord bool   `json:"single_word"`
}

func (a *addedToken) UnmarshalJSON(data []byte) error {
	type object addedToken
	*a = addedToken{}
	if jsontext.Value(data).Kind() == '"' {
		return json.Unmarshal(data, &a.Content)
	}
	return json.Unmarshal(data, (*object)(a))
}

// settings is tokenizer_config.json. special_tokens_map.json has the same keys.
type settings struct {
	Start     addedToken            `json:"bos_token"`
	End       addedToken            `json:"eos_token"`
	Pad       addedToken            `json:"pad_token"`
	Unknown   addedToken            `json:"unk_token"`
	Added     map[string]addedToken `json:"added_tokens_decoder"` // by id
	MaxLength float64               `json:"model_max_length"`     // 1e30 stands for none
}

// reader reads one tokenizer's files.
type reader struct {
	repo   *hub.Repo
	folder string
	settings
	added []addedToken
}

// Open reads the tokenizer in a folder of a model, which may be "".
func Open(family Family, repo *hub.Repo, folder string) (*Tokenizer, error) {
	r := &reader{repo: repo, folder: folder}
	readModel := r.readBPE
	r.Start.Content, r.End.Content = "<|startoftext|>", "<|endoftext|>"
	r.Pad, r.Unknown = r.End, r.End
	if family == T5 {
		readModel = r.readUnigram
		r.Start.Content, r.End.Content, r.Pad.Content, r.Unknown.Content = "", "</s>", "<pad>", "<unk>"
	}
	if err := r.readSettings(); err != nil {
		return nil, err
	}
	m, err := readModel()
	if err != nil {
		return nil, err
	}
	t, err := r.assemble(m)
	if err != nil {
		return nil, fmt.Errorf("the tokenizer %w", err)
	}
	return t, nil
}

func (r *reader) has(name string) bool { return r.repo.Has(path.Join(r.folder, name)) }

// read parses a file, and names it in any error.
func (r *reader) read(name string, parse func([]byte) error) error {
	_, err := component.Read(r.repo, path.Join(r.folder, name), func(data []byte) (any, error) { return nil, parse(utf.Bytes(data)) })
	return err
}

func into(dst any) func([]byte) error {
	return func(data []byte) error { return json.Unmarshal(data, dst, jsontext.AllowDuplicateNames(true)) }
}

// readOptional asks for no file once the vocabulary is at hand, since whoever fetched that fetched these too.
func (r *reader) readOptional(name string, dst any) error {
	if !r.has(name) && (r.has("tokenizer.json") || r.has("merges.txt")) {
		return nil
	}
	if err := r.read(name, into(dst)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readSettings lets the two older files speak only if the config lists no added tokens.
// Stable Diffusion 2's config gives one pad token, and its special_tokens_map.json the right one.
func (r *reader) readSettings() error {
	if err := r.readOptional("tokenizer_config.json", &r.settings); err != nil {
		return err
	}
	for key, token := range r.Added {
		id, err := strconv.Atoi(key)
		if err != nil {
			return fmt.Errorf("the tokenizer's added_tokens_decoder has the key %.40q, where it needs an id", key)
		}
		token.ID = id
		r.added = append(r.added, token)
	}
	if r.Added != nil {
		return nil
	}
	if err := r.readOptional("special_tokens_map.json", &r.settings); err != nil {
		return err
	}
	var ids map[string]int
	err := r.readOptional("added_tokens.json", &ids)
	for content, id := range ids {
		r.added = append(r.added, addedToken{ID: id, Content: content, Normalised: true})
	}
	return err
}

// wholeFile is tokenizer.json. As in transformers, the family decides the steps, and the file gives their tables.
type wholeFile[Vocabulary any] struct {
	Added      []addedToken `json:"added_tokens"`
	Normaliser normaliser   `json:"normalizer"`
	Model      struct {
		Vocabulary Vocabulary `json:"vocab"`
		Merges     []pair     `json:"merges"`
		Unknown    int        `json:"unk_id"`
	} `json:"model"`
}

type normaliser struct {
	CharsMap []byte       `json:"precompiled_charsmap"`
	Steps    []normaliser `json:"normalizers"`
}

// pair is a merge, written as two tokens or as one text with a space between them.
type pair [2]string

func splitPair(text string) (p pair) {
	p[0], p[1], _ = strings.Cut(text, " ")
	return p
}

func (p *pair) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[2]string)(p))
	}
	token, err := decoder.ReadToken()
	*p = splitPair(token.String())
	return err
}

func (p *piece) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var entry [2]any
	err := json.UnmarshalDecode(decoder, &entry)
	text, isText := entry[0].(string)
	score, isNumber := entry[1].(float64)
	if err == nil && (!isText || !isNumber) {
		return errors.New("want a piece and its score")
	}
	*p = piece{text, score}
	return err
}

func (r *reader) readBPE() (model, error) {
	var file wholeFile[map[string]int]
	err := fs.ErrNotExist
	if !r.has("tokenizer.json") {
		err = r.read("vocab.json", into(&file.Model.Vocabulary))
	}
	if err == nil {
		err = r.read("merges.txt", func(data []byte) error {
			for line := range strings.Lines(string(data)) {
				if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#version") {
					file.Model.Merges = append(file.Model.Merges, splitPair(line))
				}
			}
			return nil
		})
	} else if errors.Is(err, fs.ErrNotExist) {
		err = r.read("tokenizer.json", into(&file))
	}
	if err != nil {
		return nil, err
	}
	r.added = append(file.Added, r.added...)
	b, err := newBPE(file.Model.Vocabulary, file.Model.Merges, r.Unknown.Content)
	if err != nil {
		return nil, fmt.Errorf("in the tokenizer, %w", err)
	}
	return b, nil
}

func (r *reader) readUnigram() (m model, err error) {
	err = r.read("tokenizer.json", func(data []byte) error {
		var file wholeFile[[]piece]
		if err := into(&file)(data); err != nil {
			return err
		}
		if err := advice.CheckRange("unk_id", file.Model.Unknown, 0, len(file.Model.Vocabulary)-1); err != nil {
			return err
		}
		table := file.Normaliser.CharsMap
		for _, step := range file.Normaliser.Steps {
			if table == nil {
				table = step.CharsMap
			}
		}
		rules, err := parseCharsMap(table)
		r.added = append(file.Added, r.added...)
		m = newUnigram(file.Model.Vocabulary, file.Model.Unknown, rules)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; where there is only spiece.model, transformers' AutoTokenizer writes one with save_pretrained", err)
	}
	return m, err
}

// assemble adds the special tokens to those that are listed. Of two listings of one token, the later counts.
func (r *reader) assemble(m model) (*Tokenizer, error) {
	added := map[string]addedToken{}
	for _, token := range r.added {
		added[token.Content] = token
	}
	for _, token := range []addedToken{r.Pad, r.Unknown, r.End, r.Start} {
		if _, listed := added[token.Content]; listed || token.Content == "" {
			continue
		}
		var known bool
		if token.ID, known = m.ids()[token.Content]; !known {
			return nil, fmt.Errorf("has the special token %.40q, which its vocabulary lacks", token.Content)
		}
		added[token.Content] = token
	}
	t := &Tokenizer{
		End: added[r.End.Content].ID, Pad: added[cmp.Or(r.Pad.Content, r.End.Content)].ID,
		model: m, raw: addedTokens{}, normalised: addedTokens{},
	}
	for token, id := range m.ids() {
		if id < 0 {
			return nil, fmt.Errorf("gives %.40q the id %d", token, id)
		}
		t.Size = max(t.Size, id+1)
	}
	if r.MaxLength > 0 && r.MaxLength < 1<<20 {
		t.MaxLength = int(r.MaxLength)
	}
	if _, starts := m.(*bpe); starts {
		t.start = []int{added[r.Start.Content].ID}
	}
	for _, content := range slices.Sorted(maps.Keys(added)) {
		token, list := added[content], t.raw
		if token.Normalised {
			token.Content, list = m.normalise(content), t.normalised
		}
		if token.SingleWord || token.ID < 0 {
			return nil, fmt.Errorf("has the added token %.40q with single_word or a negative id, which mote does not implement", content)
		}
		if token.Content != "" {
			list.add(token)
		}
		t.Size = max(t.Size, token.ID+1)
	}
	return t, nil
}
