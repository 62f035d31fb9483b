package atomicfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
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
	_, err = MakeFolder(deep)
	must(t, err)
	hidden, err := TempFolder(deep)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(hidden, "chain"), []byte("1"), 0o666))

	Abandon()
	if err := Write(old, writeNew); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, old, "old")
}
