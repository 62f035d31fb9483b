package pictures

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"
)

// recorded returns a writer for the PNG of some images, which adds their parameters to it.
func (w *writer) recorded(file io.Writer, first, count int) io.Writer {
	if w.Parameters == nil {
		return file
	}
	const header = 8 + 25 // the signature and IHDR
	return &inserter{file, header, textChunk("parameters", w.Parameters(first, count))}
}

// textChunk returns an iTXt chunk that is not compressed, and has no language.
func textChunk(keyword, text string) []byte {
	const kind = "iTXt"
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	body := []byte(kind + keyword + "\x00\x00\x00\x00\x00" + text)
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(body)-len(kind))), body...)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(body))
}

// inserter passes a stream on, with more bytes at one place.
type inserter struct {
	to    io.Writer
	left  int // bytes before the place
	extra []byte
}

func (w *inserter) Write(data []byte) (int, error) {
	if w.extra == nil || len(data) < w.left {
		w.left -= len(data)
		return w.to.Write(data)
	}
	_, err := w.to.Write(slices.Concat(data[:w.left], w.extra, data[w.left:]))
	w.extra = nil
	return len(data), err
}
