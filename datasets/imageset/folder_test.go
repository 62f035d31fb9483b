package imageset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

// folderOf saves files. Each is a 1×1 picture whose level is its place in the list.
func folderOf(t *testing.T, names string) string {
	t.Helper()
	dir := t.TempDir()
	for i, name := range strings.Fields(names) {
		datatest.Save(t, dir, name, greyPNG(1, 1, uint8(i)))
	}
	return dir
}

func summary(im *datasets.Images) string {
	if im == nil {
		return ""
	}
	return fmt.Sprintf("%d %d %s", im.Pixels, im.Labels, im.ClassNames)
}

func TestFolderLayouts(t *testing.T) {
	for _, test := range []struct{ files, train, held, note string }{
		{"10.png 2.PNG 02b.jpg .DS_Store ._2.png __MACOSX/1.png Thumbs.db", "[1 2 0] [] []", "", "3 pictures"},
		{"a.png b.heic", "[0] [] []", "", "b.heic"},
		{"dog/1.png cat/x/1.png cat/2.png", "[2 1 0] [0 0 1] [cat dog]", "", ""},
		{"set/all/10/a.png set/all/9/a.png", "[1 0] [0 1] [9 10]", "", ""},
		{"images/1.png images/2.png", "[0 1] [] []", "", ""},
		{"car/1.png train/1.png", "[0 1] [0 1] [car train]", "", ""},
		{"1.png mote-run/training/run.json mote-run/samples.png", "[0] [] []", "", ""},
		{"Train/a/1.png Train/b/1.png test/b/1.png val/a/1.png", "[0 1] [0 1] [a b]", "[2] [1] [a b]", "val"},
		{"x/train/a/1.png x/train/b/1.png x/test/1.png x/val/a/1.png", "[0 1] [0 1] [a b]", "[3] [0] [a b]", "none of the training classes"},
		{"train/1.png test/1.png logo.png", "[0] [] []", "[1] [] []", "logo.png"},
		{"a/1.png b/1.png test/b/1.png", "[0 1] [0 1] [a b]", "[2] [1] [a b]", ""},
		{"test/a/1.png test/b/1.png", "[0 1] [0 1] [a b]", "", ""},
	} {
		set, err := Open(t.Context(), folderOf(t, test.files), Options{})
		datatest.Must(t, err)
		datatest.Must(t, set.Train.Check())
		if summary(set.Train) != test.train || summary(set.Held) != test.held || set.Test != (test.held != "") ||
			!strings.Contains(strings.Join(set.Notes, "\n"), test.note) {
			t.Errorf("%s: got %q, %q, %q", test.files, summary(set.Train), summary(set.Held), set.Notes)
		}
	}
}

func TestFolderLinksAreFollowedOnce(t *testing.T) {
	dir := folderOf(t, "a/1.png")
	if os.Symlink(folderOf(t, "x 1.png"), filepath.Join(dir, "b")) != nil || os.Symlink(dir, filepath.Join(dir, "a", "loop")) != nil {
		t.Skip("this system has no links")
	}
	if im, err := Load(t.Context(), dir, Options{}); err != nil || summary(im) != "[0 1] [0 1] [a b]" {
		t.Errorf("got %s, %v", summary(im), err)
	}
}

func TestFolderFaults(t *testing.T) {
	for files, want := range map[string]string{
		"a/1.png b/1.png stray.png": "stray.png is in no class folder", "notes.txt": "no pictures", "model_index.json samples.png": "holds a model",
	} {
		_, err := Load(t.Context(), folderOf(t, files), Options{})
		datatest.WantError(t, err, want)
	}
	_, err := Load(t.Context(), filepath.Join(folderOf(t, "1.png"), "1.png"), Options{})
	datatest.WantError(t, err, "name the folder")
}

func TestFolderOptions(t *testing.T) {
	dir := folderOf(t, "a/1.png b/1.png c.png")
	var calls [][2]int
	im, err := Load(t.Context(), dir, Options{
		Labels: datatest.Save(t, t.TempDir(), "labels", []byte("2\n0\n2")), Format: datasets.Format{Channels: 3}, Preferred: datasets.Format{Height: 1, Width: 2, Channels: 1},
		Progress: func(done, total int) { calls = append(calls, [2]int{done, total}) },
	})
	datatest.Must(t, err)
	if im.Format() != (datasets.Format{Height: 1, Width: 2, Channels: 3}) || !slices.Equal(im.Labels, []int{2, 0, 2}) || !slices.Equal(calls, [][2]int{{0, 3}, {1, 3}, {2, 3}, {3, 3}}) {
		t.Errorf("got %+v after %v", im, calls)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Open(ctx, filepath.Join(dir, "a"), Options{Progress: func(_, _ int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCaptionsAsPeopleSaveThem(t *testing.T) {
	want := []string{`a "red", one`, "née\nhere"}
	for _, file := range [][2]string{
		{"metadata.csv", "file_name,text\n#1.png,\"a \"\"red\"\", one\"\nx/é.png,\"née\nhere\""},
		{"Metadata.CSV", "\ufeffMy set\r\n\r\n;Caption;File_Name;id;\r\n0;\"née\r\nhere\";x\\e\u0301.png;7;\r\n;;;;\r\n1; a \"red\", one ;./#1.png;8;\r\n"},
		{"metadata.csv", "file_name\twords\tn\n#1.png\ta \"red\", one\t1\nx/é.png\t\"née\nhere\"\t2\n"},
		{"metadata.jsonl", "\ufeff" + `{"file_name": "#1.png", "text": ["a \"red\", one", "b"], "box": {}}` + "\r\n\r\n" + `{"text": "née\nhere", "file_name": "x/\u00e9.png"}`},
	} {
		dir := folderOf(t, "#1.png x/é.png")
		datatest.Save(t, dir, file[0], []byte(file[1]))
		if im, err := Load(t.Context(), dir, Options{}); err != nil || !slices.Equal(im.Captions, want) || im.Labels != nil {
			t.Errorf("%q: got %+v, %v", file[1], im, err)
		}
	}
}

func TestMetadataForEachSplit(t *testing.T) {
	dir := folderOf(t, "train/1.png train/2.png test/1.png")
	datatest.Save(t, dir, "train/metadata.csv", []byte("file_name,text,long,label\n2.png,b,bb,cat\n1.png,a,aa,dog"))
	datatest.Save(t, dir, "test/metadata.jsonl", []byte(`{"file_name": "1.png", "long": "cc", "label": "dog"}`))
	set, err := Open(t.Context(), dir, Options{CaptionColumn: "long"})
	datatest.Must(t, err)
	got := []any{summary(set.Train), set.Train.Captions, summary(set.Held), set.Held.Captions}
	if !reflect.DeepEqual(got, []any{"[0 1] [1 0] [cat dog]", []string{"aa", "bb"}, "[2] [1] [cat dog]", []string{"cc"}}) {
		t.Errorf("got %q", got)
	}
	_, err = Open(t.Context(), dir, Options{CaptionColumn: "short"})
	datatest.WantError(t, err, "no column \"short\"", "long")
}

func TestShardsBesideCaptionsAreNotClasses(t *testing.T) {
	dir := folderOf(t, "train/00/1.png train/01/1.png test/02/1.png")
	datatest.Save(t, dir, "metadata.csv", []byte("file_name,text\ntrain/00/1.png,a\ntrain/01/1.png,b\ntest/02/1.png,c"))
	if set, err := Open(t.Context(), dir, Options{}); err != nil || summary(set.Train) != "[0 1] [] []" || summary(set.Held) != "[2] [] []" {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestMetadataFaultsAreNamed(t *testing.T) {
	const head = "file_name,text\n1.png,\"a\nb\"\n"
	for _, test := range [][3]string{
		{"csv", head, "2.png has no entry"},
		{"csv", head + "2.png,b\n./1.png,c", `line 5: "./1.png" already has an entry, on line 2`},
		{"csv", head + "3.png,b", `line 4: there is no picture "3.png"`},
		{"csv", head + "../2.png,b", "no picture"},
		{"csv", head + "2.png", `line 4: "2.png" has no caption`},
		{"csv", head + "2.png,b, c", "line 4: there are 3 cells"},
		{"csv", head + "2.png,caf\xe9", "line 4: the text is not UTF-8"},
		{"csv", "image,text\n1.png,a", "file_name,text"},
		{"csv", "file_name,text,text\n1.png,a,b", "two columns"},
		{"csv", "file_name,en,de\n1.png,a,b", `"de" "en"`},
		{"csv", "file_name,text\n", "no entries"},
		{"jsonl", "\n[{}]", "line 2"},
		{"jsonl", `{"image": "1.png"}`, "no file_name"},
		{"jsonl", `{"file_name": "1.png", "text": null}`, "no caption"},
	} {
		dir := folderOf(t, "1.png 2.png")
		path := datatest.Save(t, dir, "metadata."+test[0], []byte(test[1]))
		_, err := Load(t.Context(), dir, Options{})
		datatest.WantError(t, err, path, test[2])
	}
}
