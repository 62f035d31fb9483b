package atomicfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestAbandonLeavesOnlyWhatWasThere(t *testing.T) {
	defer func() { unfinished.abandoned = false }()
	old := oldFile(t)
	dir, deep := filepath.Dir(old), filepath.Join(filepath.Dir(old), "new", "deep")
	f, err := Create(old)
	must(t, err)
	must(t, writeNew(f))
	must(t, f.temp.Close()) // Windows cannot remove a file that is open
	_, _, err = Claim(filepath.Join(dir, "grid.png"))
	must(t, err)
	batch := &Batch{Folder: deep, Name: strconv.Itoa}
	must(t, batch.Start())
	must(t, os.WriteFile(batch.Path(0), []byte("1"), 0o666))

	Abandon()
	if err := Write(old, writeNew); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, old, "old")
}
