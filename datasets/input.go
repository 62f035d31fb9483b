package datasets

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/utf"
)

const (
	gzipMagic   = "\x1f\x8b"
	unknownSize = -1
	fetchAgain  = "download or save it again"
)

// input is the content of a file, unpacked if it was gzipped.
type input struct {
	*bufio.Reader
	size   int64 // unknownSize for gzip and pipes
	source cancellable
}

// seekable is a source that many cores can read at once.
type seekable interface {
	io.ReaderAt
	io.Seeker
}

// readBytes returns the next bytes of an input whose size is known, aligned as float64s are.
// A large file is read on all cores, which share the cost of first touching the memory.
func (in *input) readBytes(what string, size int) ([]byte, error) {
	const piece = 2 << 20
	room, err := memory.Floats(what, (size+7)/8)
	if err != nil {
		return nil, err
	}
	data := bytesOf(room)[:size]
	file, ok := in.source.source.(seekable)
	if !ok || size <= piece {
		_, err = io.ReadFull(in, data)
		return data, err
	}
	end, err := file.Seek(int64(size-in.Buffered()), io.SeekCurrent)
	in.Reset(in.source)
	return data, cmp.Or(err, parallel.Try((size+piece-1)/piece, func(i int) error {
		if err := in.source.ctx.Err(); err != nil {
			return err
		}
		_, err := file.ReadAt(data[i*piece:min((i+1)*piece, size)], end-int64(size-i*piece))
		return err
	}))
}

// bytesOf returns the memory of values, which is little-endian wherever mote runs.
func bytesOf(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}

func newInput(ctx context.Context, r io.Reader, size int64) (*input, error) {
	source := cancellable{ctx, r}
	in := &input{bufio.NewReaderSize(source, 64<<10), size, source}
	if !in.startsWith(gzipMagic) {
		return in, ctx.Err()
	}
	unpacked, err := gzip.NewReader(in.Reader)
	if err != nil {
		return nil, err
	}
	return &input{bufio.NewReader(unpacked), unknownSize, source}, nil
}

func (in *input) startsWith(magic string) bool {
	start, _ := in.Peek(len(magic))
	return string(start) == magic
}

// content returns the rest of the input. Text is UTF-8, with no byte-order mark.
func (in *input) content() (string, error) {
	if err := memory.Check("the table", max(in.size, 0)); err != nil {
		return "", err
	}
	var all strings.Builder
	all.Grow(int(max(in.size, 0)))
	most := max(in.size*2, memory.Limit()/4) // Of an unknown size, the buffer is copied as it grows.
	n, err := io.Copy(&all, io.LimitReader(utf.Reader(in), most))
	if n == most {
		err = errors.New("the table unpacks to over a quarter of this machine's memory; unpack it first, or use less data")
	}
	return all.String(), err
}

// standardInput is the path that stands for it.
const standardInput = "-"

// SourceName returns what a message should call the file at a path.
func SourceName(path string) string {
	if path == standardInput {
		return "standard input"
	}
	return path
}

// open returns the file at a path, and its size if that is known.
func open(ctx context.Context, path string) (io.ReadCloser, int64, error) {
	file := os.Stdin
	if path != standardInput {
		var err error
		if file, err = os.Open(path); err != nil {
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
	return r, unknownSize, nil
}

// readFile decodes the file at path, and names it in any error.
func readFile[T any](ctx context.Context, path string, decode func(*input) (T, error)) (result T, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", SourceName(path), explain(err))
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
		return result, errors.New("the file is empty; " + fetchAgain)
	} else if err != nil {
		return result, err
	}
	return decode(in)
}

// decodeBytes decodes a file that is already in memory.
func decodeBytes[T any](ctx context.Context, file []byte, decode func(*input) (T, error)) (result T, err error) {
	in, err := newInput(ctx, bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return result, err
	}
	return decode(in)
}

// explain puts the errors of the standard library in a user's terms.
func explain(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the file is corrupt (%w); %s", err, fetchAgain)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is truncated; " + fetchAgain)
	}
	return err
}

// cancellable reads in pieces small enough to notice a cancellation soon.
type cancellable struct {
	ctx    context.Context
	source io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.source.Read(p[:min(len(p), 4<<20)])
}
