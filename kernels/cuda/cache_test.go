//go:build gpu

package cuda

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	root := t.TempDir()
	t.Setenv("MOTE_CACHE", root)
	defer func(old int64) { mostCacheBytes = old }(mostCacheBytes)
	mostCacheBytes = 3500
	files := func() []string { return must(filepath.Glob(filepath.Join(root, "kernels", "*"))) }
	isCached := func(key string) bool {
		for _, file := range files() { // An hour passes.
			check(t, os.Chtimes(file, time.Time{}, must(os.Stat(file)).ModTime().Add(-time.Hour)))
		}
		found := true
		must(cached(func() ([]byte, error) { found = false; return make([]byte, 1000), nil }, key))
		return found
	}
	isCached("a")
	foreign := filepath.Join(root, "kernels", "notes.txt")
	check(t, os.WriteFile(foreign, make([]byte, 5000), 0o666))
	for _, key := range []string{"b", "c", "a", "d"} {
		isCached(key)
	}
	if len(files()) != 4 || !isCached("a") || !isCached("c") || !isCached("d") || isCached("b") {
		t.Errorf("the cache holds %v", files())
	}
	must(os.Stat(foreign))
}
