package text

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
)

// eachFixture visits what testdata/generate.py wrote.
func eachFixture(t *testing.T, visit func(t *testing.T, dir string, p *Pretrained, want expected)) {
	for _, name := range []string{"clip-sd1", "clip-sd2", "clip-xl", "t5-relu", "t5-gated"} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(cmp.Or(os.Getenv("MOTE_TEXT_FIXTURES"), "testdata"), name)
			var want expected
			must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "expected.json"))), &want))
			visit(t, dir, must(openPretrained(t, dir)), want)
		})
	}
}

type expected struct {
	Texts       []string
	IDs, Fitted [][]int
}

func openPretrained(t *testing.T, dir string) (*Pretrained, error) {
	return OpenPretrained(must(hub.Open(t.Context(), dir, hub.Options{})), "text_encoder", "tokenizer")
}

func TestTokensMatchTransformers(t *testing.T) {
	eachFixture(t, func(t *testing.T, _ string, p *Pretrained, want expected) {
		for i, text := range want.Texts {
			got := p.Tokenizer.Encode(text)
			if !slices.Equal(got, want.IDs[i]) {
				t.Errorf("%+q gives\n%v, want\n%v", text, got, want.IDs[i])
			}
			if got = p.Tokenizer.Fit(got, p.Tokens); i < len(want.Fitted) && !slices.Equal(got, want.Fitted[i]) {
				t.Errorf("%+q is fitted as\n%v, want\n%v", text, got, want.Fitted[i])
			}
		}
	})
}

func TestEncodersMatchTransformers(t *testing.T) {
	eachFixture(t, func(t *testing.T, dir string, p *Pretrained, e expected) {
		find, unmap, err := p.Map()
		defer must(unmap, err)()
		tensors := must(tensorfile.Read(filepath.Join(dir, "expected.safetensors"))).Tensors
		for name, want := range tensors {
			var got []float32
			for _, f := range must(p.Encode(open(t), find, Reading{Penultimate: name == "penultimate"}, e.Texts[:len(e.Fitted)]...)) {
				if name == "pooled" {
					f.Hidden = f.Pooled
				}
				got = append(got, f.Hidden...)
			}
			off := conformance.Error(got, want.Float32s())
			t.Logf("%s is off by %.2g", name, off)
			if len(got) != want.Size() || !(off < 1e-4) {
				t.Fail()
			}
		}
	})
}

func TestFeaturesDoNotDependOnTheOtherTexts(t *testing.T) {
	p := must(openPretrained(t, "testdata/t5-relu"))
	p.Tokens = 16
	find, unmap, err := p.Map()
	defer must(unmap, err)()
	alone := must(p.Encode(open(t), find, Reading{}, "the sea"))
	among := must(p.Encode(open(t), find, Reading{}, append(strings.Fields(strings.Repeat("a light ", 5)), "the sea")...))
	if !slices.Equal(alone[0].Hidden, among[10].Hidden) {
		t.Error("they differ")
	}
}

func TestAnyBytesGiveIDsOfTheVocabulary(t *testing.T) {
	eachFixture(t, func(t *testing.T, _ string, p *Pretrained, _ expected) {
		rapid.Check(t, func(t *rapid.T) {
			text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
			ids := p.Tokenizer.Encode(text)
			if slices.Min(ids) < 0 || slices.Max(ids) >= p.Tokenizer.Size || ids[len(ids)-1] != p.Tokenizer.End {
				t.Fatal(ids)
			}
		})
	})
}

func TestALongPromptIsRefusedWithWhatWouldBeLost(t *testing.T) {
	p := must(openPretrained(t, "testdata/clip-sd1"))
	must(0, p.Check(strings.Repeat("a ", 75)))
	wantError(t, p.Check(strings.Repeat("a ", 75)+"b c"), `has 79 tokens, and the text encoder reads 77, so it would not see "b c"`)
}

func TestAFaultyEncoderIsRefusedByName(t *testing.T) {
	const encoder = "text_encoder/config.json"
	for _, c := range []struct{ fixture, file, old, changed, want string }{
		{"clip-sd1", encoder, "clip_text_model", "bert", `model_type is "bert"`},
		{"clip-sd1", encoder, "quick_gelu", "swish", "hidden_act"},
		{"clip-sd1", encoder, `"num_hidden_layers": 2`, `"num_hidden_layers": 3`, "tensor text_model.encoder.layers.2.layer_norm1.weight is missing"},
		{"clip-sd1", encoder, `"num_hidden_layers": 2`, `"num_hidden_layers": 1`, `no tensor "encoder.layers.1.layer_norm1.bias"`},
		{"clip-sd1", encoder, `"intermediate_size": 32`, `"intermediate_size": 16`, "fc1.weight has the shape [32 8]"},
		{"clip-sd1", encoder, `"hidden_size": 8`, `"hidden_size": 7`, "heads"},
		{"clip-sd1", "tokenizer/merges.txt", "\n", "\nno such\n", "merge 1 needs the token"},
		{"clip-sd1", "tokenizer/vocab.json", "{", "[", "vocab.json"},
		{"clip-sd2", "tokenizer/special_tokens_map.json", `"!"`, `"<pad>"`, `special token "<pad>"`},
		{"t5-relu", encoder, `"vocab_size": 128`, `"vocab_size": 12`, "of different models"},
		{"t5-relu", encoder, `"d_kv": 5`, `"d_kv": -5`, "positive"},
		{"t5-relu", "tokenizer/tokenizer.json", `"precompiled_charsmap":"`, `"precompiled_charsmap":"////`, "cut short"},
		{"t5-relu", "tokenizer/tokenizer.json", `"unk_id":2`, `"unk_id":2000`, "unk_id"},
	} {
		dir := t.TempDir()
		must(0, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", c.fixture))))
		path := filepath.Join(dir, c.file)
		must(0, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), c.old, c.changed, 1)), 0o666))
		p, err := openPretrained(t, dir)
		if err == nil {
			_, _, err = p.Map()
		}
		wantError(t, err, c.want)
	}
}
