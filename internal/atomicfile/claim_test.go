package atomicfile

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestRivalsClaimDistinctNames(t *testing.T) {
	const rivals = 12
	dir := t.TempDir()
	var group sync.WaitGroup
	for range rivals {
		group.Go(func() {
			path, release, err := Claim(filepath.Join(dir, "grid.png"))
			if err == nil {
				defer release()
				err = Write(path, writeNew)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(entries) != rivals {
		t.Errorf("%d writers left %v", rivals, entries)
	}
}

func TestAnUnusedClaimLeavesNothing(t *testing.T) {
	old := oldFile(t)
	path, release, err := Claim(old)
	must(t, err)
	if path != old+"-2" {
		t.Errorf("claimed %s", path)
	}
	release()
	wantOnly(t, old, "old")
}
