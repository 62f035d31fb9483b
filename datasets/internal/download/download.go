// Package download fetches a file of known content into a cache, from the first mirror that has it.
package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/internal/atomicfile"
)

// File is known by its checksum.
type File struct {
	Name   string
	Size   int64
	SHA256 string
	// Unpacked means that Size and SHA256 are of the content under gzip, because some mirrors pack it anew.
	Unpacked bool
}

// Fetch returns the verified content, from folder or else from a mirror. progress may be nil.
func (f File) Fetch(ctx context.Context, folder string, mirrors []string, progress func(done, total int64)) ([]byte, error) {
	const packingSlack = 1 << 10 // for gzip's own header and trailer
	path := filepath.Join(folder, f.Name)
	if packed, err := os.ReadFile(path); err == nil {
		if content, err := f.verified(ctx, packed); err == nil {
			return content, nil
		}
	}
	var failures []string
	for _, mirror := range mirrors {
		t := newTransfer(mirror+"/"+f.Name, path, f.Size+packingSlack, progress)
		content, err := f.receive(ctx, t)
		if err == nil {
			return content, store(path, t.body)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, fmt.Sprintf("%s: %v", mirror, err))
	}
	_ = os.Remove(folder) // unless it holds a part, or another file
	return nil, fmt.Errorf("cannot download %s (%s); check the network, set MOTE_MIRROR, or put the file in %s",
		f.Name, strings.Join(failures, "; "), folder)
}

// receive finishes a transfer, and returns its verified content. If that is wrong and came
// in pieces, the file may have changed between them, so it is fetched once more from the start.
func (f File) receive(ctx context.Context, t *transfer) ([]byte, error) {
	for again := false; ; again = true {
		if err := t.finish(ctx); err != nil {
			return nil, err
		}
		content, err := f.verified(ctx, t.body)
		if err == nil || ctx.Err() != nil {
			return content, err
		}
		pieced := t.pieced
		t.discard()
		if again || !pieced {
			return nil, err
		}
	}
}

func (f File) verified(ctx context.Context, content []byte) (_ []byte, err error) {
	// One byte too many, if there is one, spoils the checksum.
	unpack := func(in *input.File) ([]byte, error) { return io.ReadAll(io.LimitReader(in, f.Size+1)) }
	if f.Unpacked {
		content, err = input.Decode(ctx, content, unpack)
	}
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(content)) != f.SHA256 {
		err = errors.New("wrong SHA-256 checksum")
	}
	return content, err
}

// store puts a whole file in the cache, in place of the parts from any mirror.
func store(path string, content []byte) error {
	if err := atomicfile.Save(path, func() ([]byte, error) { return content, nil }); err != nil {
		return fmt.Errorf("%w; set MOTE_CACHE to a folder that can hold the download", err)
	}
	folder, name := filepath.Split(path)
	parts, _ := fs.Glob(os.DirFS(folder), name+".*.part") // The pattern is well formed.
	for _, part := range parts {
		_ = os.Remove(filepath.Join(folder, part))
	}
	return nil
}
