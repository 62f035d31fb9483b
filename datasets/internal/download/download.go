// Package download fetches a file of known content into a cache, from the first mirror that has it.
package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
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
	path := filepath.Join(folder, f.Name)
	if packed, err := os.ReadFile(path); err == nil {
		if content, err := f.verified(ctx, packed); err == nil {
			return content, nil
		}
	}
	var failures []string
	for _, mirror := range mirrors {
		content, err := f.fetchFrom(ctx, mirror, path, progress)
		if _, unwritable := errors.AsType[*fs.PathError](err); unwritable {
			return nil, unstored(err)
		}
		if err == nil {
			return content.unpacked, store(path, content.packed)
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

type fetched struct{ packed, unpacked []byte }

func (f File) fetchFrom(ctx context.Context, mirror, path string, progress func(done, total int64)) (got fetched, err error) {
	const packingSlack = 1 << 10 // for gzip's own header and trailer
	address := mirror + "/" + f.Name
	sum := sha256.Sum256([]byte(address)) // Mirrors may pack a file differently, so each has a part of its own.
	t := Transfer{
		Client: http.DefaultClient, Address: address, Part: fmt.Sprintf("%s.%x.part", path, sum[:4]),
		Limit: f.Size + packingSlack, Progress: progress,
	}
	err = t.Receive(ctx, func(body *io.SectionReader) (err error) {
		got.packed = make([]byte, body.Size())
		if _, err = io.ReadFull(body, got.packed); err == nil {
			got.unpacked, err = f.verified(ctx, got.packed)
		}
		return err
	})
	return got, err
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
		return unstored(err)
	}
	folder, name := filepath.Split(path)
	parts, _ := fs.Glob(os.DirFS(folder), name+".*.part") // The pattern is well formed.
	for _, part := range parts {
		_ = os.Remove(filepath.Join(folder, part))
	}
	return nil
}

func unstored(err error) error {
	return fmt.Errorf("%w; set MOTE_CACHE to a folder that can hold the download", err)
}
