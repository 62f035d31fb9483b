//go:build gpu

package cuda

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/cache"
)

// The cache holds kernels and verdicts, each in a file that ends with its checksum. Without it a start is only slower,
// so its errors are ignored.

// mostCacheBytes is about the most that the cache holds. The files that were last used longest ago go first.
var mostCacheBytes int64 = 512 << 20

// cachedBytes counts what this process has added to the cache.
var cachedBytes atomic.Int64

const cacheKeyBytes = 16

// cached returns the bytes that a key stands for, from the cache or else from produce.
func cached(produce func() ([]byte, error), key ...any) ([]byte, error) {
	root, err := cache.Dir()
	if err != nil {
		return produce()
	}
	sum := sha256.Sum256(fmt.Appendln(nil, key...))
	path := filepath.Join(root, "kernels", hex.EncodeToString(sum[:cacheKeyBytes]))
	if file, err := os.ReadFile(path); err == nil && len(file) >= sha256.Size {
		if data := file[:len(file)-sha256.Size]; bytes.Equal(file, withChecksum(data)) {
			_ = os.Chtimes(path, time.Time{}, time.Now())
			return data, nil
		}
	}
	data, err := produce()
	if err == nil {
		store(path, withChecksum(data))
	}
	return data, err
}

func withChecksum(data []byte) []byte {
	sum := sha256.Sum256(data)
	return slices.Concat(data, sum[:])
}

// store trims the cache at a process's first file, and after each sixteenth of the limit.
func store(path string, file []byte) {
	_ = atomicfile.Save(path, func() ([]byte, error) { return file, nil })
	size, step := int64(len(file)), mostCacheBytes/16
	if before := cachedBytes.Add(size) - size; before == 0 || before/step != (before+size)/step {
		trim(filepath.Dir(path))
	}
}

// trim leaves alone any file that is not named as a key is.
func trim(folder string) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if key, err := hex.DecodeString(entry.Name()); err != nil || len(key) != cacheKeyBytes {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if total += file.Size(); total > mostCacheBytes {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
