package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/utf"
)

// Read returns at most that many bytes of a file in UTF-8, or in UTF-16 with a byte-order mark.
func Read(path string, bytes int64) (string, error) {
	text, err := readStart(path, bytes)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(text), nil
}

func readStart(path string, bytes int64) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(utf.Reader(file), bytes))
}
