package tensorboard

import (
	"bytes"
	"cmp"
	"os"
	"testing"
	"time"
)

func TestTheBytesAreTensorBoards(t *testing.T) {
	clock = func() time.Time { return time.UnixMilli(1500) }
	defer func() { clock = time.Now }()
	picture, pictureErr := os.ReadFile("testdata/picture.png")
	want, wantErr := os.ReadFile("testdata/events.tfevents")
	w, err := Create(t.TempDir(), 300)
	if err := cmp.Or(pictureErr, wantErr, err); err != nil {
		t.Fatal(err)
	}
	w.Scalar("loss", 301, 0.25)
	if err := cmp.Or(w.Picture("samples", 302, picture), w.Close()); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(w.file.Name()); !bytes.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
