// Package utf gives a file's text as UTF-8. A byte-order mark selects UTF-8 or UTF-16 and is
// dropped. Text without one is passed on as it is.
package utf

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader returns the text of r.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Bytes returns a copy of the text of data.
func Bytes(data []byte) []byte {
	text, _ := io.ReadAll(Reader(bytes.NewReader(data))) // The decoders replace what is invalid, so nothing fails.
	return text
}
