package hub

import (
	"context"
	"crypto/sha1" //nolint:gosec // it is how git names a file
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mote/mote/datasets/internal/download"
	"github.com/mote/mote/internal/atomicfile"
)

// cache is one model's folder in huggingface_hub's cache:
//
//	refs/REVISION             holds a commit
//	blobs/HASH                is a file's content
//	snapshots/COMMIT/FILE     links to its blob
//	.no_exist/COMMIT/FILE     says that the model has no such file
//	../.locks/MODEL/HASH.lock is held during a download
type cache struct {
	folder string
	commit string // "" until it is known
}

// A small file's hash is git's, and a large one's is SHA-256.
const gitHashLength, largeHashLength = 40, 64

// isHex guards each name that a server chooses, since it becomes part of a path.
func isHex(text string, length int) bool {
	return len(text) == length && strings.Trim(text, "0123456789abcdef") == ""
}

func (c *cache) path(parts ...string) string {
	return filepath.Join(c.folder, filepath.Join(parts...))
}

func (c *cache) snapshot() string {
	if c.commit == "" {
		return ""
	}
	return c.path("snapshots", c.commit)
}

// commitOf returns "" for a revision that the cache does not know.
func (c *cache) commitOf(revision string) string {
	noted, _ := os.ReadFile(c.path("refs", revision))
	for _, commit := range []string{revision, strings.TrimSpace(string(noted))} {
		if isHex(commit, gitHashLength) {
			return commit
		}
	}
	return ""
}

func (c *cache) noteCommit(revision string) error {
	if err := os.MkdirAll(c.snapshot(), 0o777); err != nil {
		return err
	}
	return atomicfile.Save(c.path("refs", revision), func() ([]byte, error) { return []byte(c.commit), nil })
}

func (c *cache) knownAbsent(name string) bool {
	return c.commit != "" && exists(c.path(".no_exist", c.commit, name))
}

// noteAbsent only saves a request, so it may fail.
func (c *cache) noteAbsent(name string) {
	if note := c.path(".no_exist", c.commit, name); c.commit != "" && os.MkdirAll(filepath.Dir(note), 0o777) == nil {
		_ = os.WriteFile(note, nil, 0o666)
	}
}

// store downloads a blob, unless it is there, and links the snapshot to it.
func (c *cache) store(ctx context.Context, name, hash string, t download.Transfer) error {
	unlock, err := c.lock(ctx, hash)
	if err != nil {
		return err
	}
	defer unlock()
	blob, link := c.path("blobs", hash), c.path("snapshots", c.commit, name)
	if exists(link) { // Another process was first.
		return nil
	}
	if !intact(blob, hash) {
		t.Part = blob + ".incomplete"
		if err := t.Receive(ctx, func(content *io.SectionReader) error { return verify(content, hash) }); err != nil {
			return err
		}
		if err := os.Rename(t.Part, blob); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
		return err
	}
	_ = os.Remove(link) // It may lead to a blob that was deleted.
	if target, err := filepath.Rel(filepath.Dir(link), blob); err == nil && os.Symlink(target, link) == nil {
		return nil
	}
	return os.Rename(blob, link) // as Python does where there are no links
}

// lock waits for any other download of a blob. A file system without locks goes without.
func (c *cache) lock(ctx context.Context, hash string) (unlock func(), err error) {
	folder := filepath.Join(filepath.Dir(c.folder), ".locks", filepath.Base(c.folder))
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, hash+".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// intact checks a blob that has no link. Whoever removed that may have found the file corrupt.
func intact(blob, hash string) bool {
	file, err := os.Open(blob)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // It was only read.
	info, err := file.Stat()
	return err == nil && verify(io.NewSectionReader(file, 0, info.Size()), hash) == nil
}

func verify(content *io.SectionReader, want string) error {
	hash := sha256.New()
	if len(want) == gitHashLength {
		hash = sha1.New() //nolint:gosec // as above
		hash.Write(fmt.Appendf(nil, "blob %d\x00", content.Size()))
	}
	if _, err := io.Copy(hash, content); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != want {
		return errors.New("what came does not match its hash, and is discarded")
	}
	return nil
}
