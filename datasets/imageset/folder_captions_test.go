package imageset

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestCaptionsBesidePictures(t *testing.T) {
	type files map[string]string
	all := files{"a/1.txt": "\ufeff a red\r\none\n", "a/2.png.TXT": "\xff\xfet\x00w\x00o\x00", "b/e\u0301.caption": "3"}
	for name, c := range map[string]struct {
		files   files
		options Options
		want    []string
		note    string
	}{
		"every spelling":     {all, Options{}, []string{"a red one", "two", "3"}, "Read 3 captions"},
		"one is missing":     {files{"a/2.txt": "two", "b/é.txt": "three"}, Options{}, []string{"", "two", "three"}, "1.png: the empty caption"},
		"a stray note":       {files{"a/1.txt": "blurred"}, Options{}, nil, "only 1 of the 3"},
		"YOLO's boxes":       {files{"a/1.txt": "0 0.5 0.5 1e-2 0.2\n", "a/2.txt": ""}, Options{}, nil, "no words"},
		"left out":           {all, Options{NoCaptions: true}, nil, "Skipped 3 files"},
		"an earlier run":     {all, Options{Legacy: true}, nil, "Skipped 3 files"},
		"metadata first":     {files{"a/1.txt": "no", "a/2.txt": "no", "metadata.csv": "file_name,text\na/1.png,x\na/2.png,y\nb/é.png,z"}, Options{}, []string{"x", "y", "z"}, "Skipped 2 files"},
		"metadata left out":  {files{"metadata.csv": "file_name,text\na/1.png,x\na/2.png,y\nb/é.png,z"}, Options{NoCaptions: true}, nil, ""},
		"labels in metadata": {files{"a/1.txt": "x", "a/2.txt": "y", "metadata.csv": "file_name,label\na/1.png,p\na/2.png,p\nb/é.png,q"}, Options{}, []string{"x", "y", ""}, ""},
	} {
		dir := folderOf(t, "a/1.png a/2.png b/é.png")
		for file, text := range c.files {
			datatest.Save(t, dir, file, []byte(text))
		}
		set, err := Open(t.Context(), dir, c.options)
		datatest.Must(t, err)
		if !slices.Equal(set.Train.Captions, c.want) || !slices.Equal(set.Train.Labels, []int{0, 0, 1}) || !strings.Contains(strings.Join(set.Notes, "\n"), c.note) {
			t.Errorf("%s: got %q and %v, with the notes %q", name, set.Train.Captions, set.Train.Labels, set.Notes)
		}
		if name == "every spelling" && !set.Reads(filepath.Join(dir, "a/1.txt")) {
			t.Error("a caption's file does not count as data")
		}
	}
}

func TestUnreadableCaptionsAreAllNamed(t *testing.T) {
	dir := folderOf(t, "1.png 2.png")
	first, second := datatest.Save(t, dir, "1.txt", []byte("caf\xe9")), datatest.Save(t, dir, "2.txt", []byte("n\xe9e"))
	_, err := Load(t.Context(), dir, Options{})
	datatest.WantError(t, err, first, second, "not UTF-8")
}
