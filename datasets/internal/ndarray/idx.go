package ndarray

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/mote/mote/datasets/internal/input"
)

// IDXMagic starts an IDX file.
const IDXMagic = "\x00\x00"

var (
	idxTypes     = map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}
	errIDXHeader = errors.New("the file is not IDX, or its header is corrupt; " + input.FetchAgain)
)

// readIDXHeader reads two zero bytes, the type, the rank, and a 32-bit size for each axis.
func readIDXHeader(r io.Reader) (Header, error) {
	var start struct {
		_          [2]byte
		Type, Rank byte
	}
	if err := binary.Read(r, binary.BigEndian, &start); err != nil {
		return Header{}, err
	}
	code, ok := idxTypes[start.Type]
	if !ok {
		return Header{}, errIDXHeader
	}
	sizes := make([]uint32, start.Rank)
	if err := binary.Read(r, binary.BigEndian, sizes); err != nil {
		return Header{}, err
	}
	h := Header{Dtype: dtypes[code], BigEndian: true}
	for _, size := range sizes {
		if size > math.MaxInt32 {
			return Header{}, errIDXHeader
		}
		h.Shape = append(h.Shape, int(size))
	}
	return h, nil
}
