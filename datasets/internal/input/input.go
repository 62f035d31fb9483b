// Package input opens the files that users give: gzipped or not, or standard input. Its errors name the file.
package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/utf"
)

const gzipMagic = "\x1f\x8b"

// UnknownSize is the size of a gzipped file or a pipe.
const UnknownSize = -1

// FetchAgain is the mend for a damaged file.
const FetchAgain = "download or save it again"

// File is the content of a file, unpacked if it was gzipped.
type File struct {
	*bufio.Reader
	Size    int64           // UnknownSize for gzip and pipes
	Context context.Context // that it was opened with
	Held    *disk.Held      // nil unless it is in memory as it is
}

func newInput(ctx context.Context, r io.Reader, size int64) (*File, error) {
	buffer := 64 << 10
	if size != UnknownSize {
		buffer = int(min(size+1<<12, int64(buffer)))
	}
	in := &File{Reader: bufio.NewReaderSize(Cancellable{ctx, r}, buffer), Size: size, Context: ctx}
	if !in.StartsWith(gzipMagic) {
		in.Held, _ = r.(*disk.Held)
		return in, ctx.Err()
	}
	unpacked, err := gzip.NewReader(in.Reader)
	if err != nil {
		return nil, err
	}
	return &File{Reader: bufio.NewReader(unpacked), Size: UnknownSize, Context: ctx}, nil
}

// StartsWith looks ahead, and consumes nothing.
func (in *File) StartsWith(magic string) bool {
	start, _ := in.Peek(len(magic))
	return string(start) == magic
}

// Content returns the rest of the input. Text is UTF-8, with no byte-order mark.
func (in *File) Content() (string, error) {
	if err := memory.Check("the table", max(in.Size, 0)); err != nil {
		return "", err
	}
	var all strings.Builder
	all.Grow(int(max(in.Size, 0)))
	most := max(in.Size*2, memory.Limit()/4) // Of an unknown size, the buffer is copied as it grows.
	n, err := io.Copy(&all, io.LimitReader(utf.Reader(in), most))
	if n == most {
		err = errors.New("the table unpacks to over a quarter of this machine's memory; unpack it first, or use less data")
	}
	return all.String(), err
}

// standardInput is the path that stands for it.
const standardInput = "-"

// Name returns what a message should call the file at a path.
func Name(path string) string {
	if path == standardInput {
		return "standard input"
	}
	return path
}

// open returns the file at a path, and its size if that is known.
func open(ctx context.Context, path string) (io.ReadCloser, int64, error) {
	var file fs.File = os.Stdin
	if path != standardInput {
		var err error
		if file, err = disk.Open(path); err != nil {
			return nil, 0, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
	}
	// A read of a terminal or a pipe may wait for ever, so it is left to a goroutine that ctx can abandon.
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(w, file)
		w.CloseWithError(err)
		if path != standardInput {
			_ = file.Close()
		}
	}()
	return r, UnknownSize, nil
}

// Read decodes the file at path, and names it in any error.
func Read[T any](ctx context.Context, path string, decode func(*File) (T, error)) (result T, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", Name(path), Explain(err))
		}
	}()
	file, size, err := open(ctx, path)
	if err != nil {
		return result, err
	}
	defer func() { _ = file.Close() }()
	in, err := newInput(ctx, file, size)
	if err != nil {
		return result, err
	}
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return result, errors.New("the file is empty; " + FetchAgain)
	} else if err != nil {
		return result, err
	}
	return decode(in)
}

// Decode decodes a file that is already in memory.
func Decode[T any](ctx context.Context, file []byte, decode func(*File) (T, error)) (result T, err error) {
	in, err := newInput(ctx, bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return result, err
	}
	return decode(in)
}

// Explain puts the errors of the standard library in a user's terms.
func Explain(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the file is corrupt (%w); %s", err, FetchAgain)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is truncated; " + FetchAgain)
	}
	return err
}

// Cancellable reads in pieces small enough to notice a cancellation soon.
type Cancellable struct {
	Ctx    context.Context
	Source io.Reader
}

func (c Cancellable) Read(p []byte) (int, error) {
	if err := c.Ctx.Err(); err != nil {
		return 0, err
	}
	return c.Source.Read(p[:min(len(p), 4<<20)])
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// FileError says why one file cannot be read.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }

func (e *FileError) Unwrap() error { return e.Err }

// Seekable is a file that can be read in any order.
type Seekable interface {
	io.ReadSeeker
	io.ReaderAt
}

// With opens a file for use, and names it in any error.
func With(path string, use func(Seekable) error) error {
	file, err := disk.Open(path)
	if err == nil {
		err = use(file.(Seekable))
		_ = file.Close()
	}
	if err != nil {
		return &FileError{path, Explain(err)}
	}
	return nil
}
