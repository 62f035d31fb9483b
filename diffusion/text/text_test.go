package text

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func open(t *testing.T) kernels.Device {
	d := must(cpu.New(cpu.Options{Threads: 1}))
	t.Cleanup(func() { must(0, d.Close()) })
	return d
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff A Red,SEVEN!\r\n":      "a red seven",
		"well-lit 'dog’s' (3.5)":       "well lit dog's 3 5",
		"Cafe\u0301 CAFÉ Stra\u00adße": "café café strasse",
		"ΟΔΌΣ οδός Кот":                "οδόσ οδόσ кот",
		"ＲＥＤ ﬁve":                      "red five",
		"赤い7、red猫":                     "赤 い 7 red 猫",
		"बिल्ली قطة":                   "बिल्ली قطة",
		"i❤\ufe0fcats🐱":                "i ❤ cats 🐱",
		"?! \xff":                      "",
		strings.Repeat("é", 1000):      strings.Repeat("é", maxLetters),
	} {
		if got := strings.Join(Words(text), " "); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// A shortened example is its words joined, and must read as those words.
func TestWordsSplitIntoThemselves(t *testing.T) {
	if got := Words("a\u200d\u0301"); !slices.Equal(got, []string{"á"}) {
		t.Errorf("an accent after a joiner gives %+q", got)
	}
	letters := rapid.RuneFrom([]rune("aZéßİΣς7 '’-,猫いท่ि🐱\u0301\u200d\ufe0fﬁ"))
	rapid.Check(t, func(t *rapid.T) {
		words := Words(rapid.StringOf(letters).Draw(t, "text"))
		if again := Words(strings.Join(words, " ")); !slices.Equal(again, words) {
			t.Errorf("%+q become %+q", words, again)
		}
	})
}

func TestLimits(t *testing.T) {
	captions := []string{strings.Repeat("cat ", 100)}
	for i := range MaxVocabulary + 5 {
		captions = append(captions, fmt.Sprint("a w", i))
	}
	e := must(New(NewConfig(captions, 0)))
	if e.Tokens != MaxTokens || len(e.Vocabulary) != MaxVocabulary || e.Vocabulary[0] != "a" || e.Shortened(captions) != 8 {
		t.Errorf("got %d tokens and %d words, and %d captions are shortened", e.Tokens, len(e.Vocabulary), e.Shortened(captions))
	}
	wantError(t, e.Check(captions[0]), "100 words, and this model reads 64")
	if e.ChooseExamples(captions[:1]); e.Check(e.Examples[0]) != nil {
		t.Errorf("the example %q is refused", e.Examples[0])
	}
	_, err := New(NewConfig([]string{"", "..."}, 0))
	wantError(t, err, "no words")
}

func reloaded(t *testing.T, e *Encoder) *Encoder {
	dir := t.TempDir()
	must(0, e.Save(dir))
	return must(Load(os.DirFS(dir), "."))
}

func TestALearntEncoder(t *testing.T) {
	captions := []string{"a red seven", "a green one", "a red seven", ""}
	e := must(New(NewConfig(captions, 0)))
	e.Weights = must(nn.NewWeights(must(e.Params())))
	e.Weights.Randomize(1)
	e.ChooseExamples(captions)
	wantError(t, e.Check("a gren seven"), `"gren": the nearest that it knows is "green"`)

	features, again := must(e.Encode(open(t), "a red seven", "seven red a", "A red seven.", "")), reloaded(t, e)
	if slices.Equal(features[0], features[1]) || !slices.Equal(features[0], features[2]) || len(features[3]) != e.Tokens*e.Width {
		t.Error("the order of words must matter, and their case must not")
	}
	if len(again.Examples) != 2 || !slices.Equal(must(again.Encode(open(t), "seven red a"))[0], features[1]) {
		t.Errorf("it reads back as %+v", again)
	}
}

func embeddings(t *testing.T, shapes map[string][]int) (*Encoder, error) {
	file, path := tensorfile.File{Tensors: map[string]*tensor.Dense{}}, filepath.Join(t.TempDir(), "clip.safetensors")
	for text, shape := range shapes {
		values := slices.Repeat([]float32{float32(1 + len(text))}, tensor.Shape(shape).TotalSize())
		file.Tensors[text] = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	}
	must(0, file.Write(path))
	return ReadEmbeddings(path)
}

func TestEmbeddings(t *testing.T) {
	e := reloaded(t, must(embeddings(t, map[string][]int{"a cat": {2, 2}, "dog": {1, 1, 2}, "é": {2}})))
	if got := must(e.Encode(nil, "a cat", "dog", "é", "")); !reflect.DeepEqual(got, [][]float32{{6, 6, 6, 6}, {4, 4, 0, 0}, {3, 3, 0, 0}, {0, 0, 0, 0}}) {
		t.Errorf("got %v", got)
	}
	wantError(t, e.Check("A cat"), `the nearest is for "a cat"`)
	e = e.With(must(embeddings(t, map[string][]int{"": {2}, "ox": {2}})))
	if got := must(e.Encode(nil, "ox", "dog", "")); !reflect.DeepEqual(got, [][]float32{{3, 3, 0, 0}, {4, 4, 0, 0}, {0, 0, 0, 0}}) {
		t.Errorf("with more, got %v", got)
	}

	_, err := embeddings(t, map[string][]int{"a": {2, 2}, "b": {2, 3}})
	wantError(t, err, `"b" is 3 wide`)
	_, err = embeddings(t, map[string][]int{"all": {5, 2, 2}})
	wantError(t, err, "for each caption")
}
