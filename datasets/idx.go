package datasets

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
)

const idxMagic = "\x00\x00"

var (
	idxTypes     = map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}
	errIDXHeader = errors.New("the file is not IDX, or its header is corrupt; " + fetchAgain)
)

// readIDXHeader reads two zero bytes, the type, the rank, and a 32-bit size for each axis.
func readIDXHeader(r io.Reader) (header, error) {
	var start struct {
		_          [2]byte
		Type, Rank byte
	}
	if err := binary.Read(r, binary.BigEndian, &start); err != nil {
		return header{}, err
	}
	code, ok := idxTypes[start.Type]
	if !ok {
		return header{}, errIDXHeader
	}
	sizes := make([]uint32, start.Rank)
	if err := binary.Read(r, binary.BigEndian, sizes); err != nil {
		return header{}, err
	}
	h := header{dtype: dtypes[code], bigEndian: true}
	for _, size := range sizes {
		if size > math.MaxInt32 {
			return header{}, errIDXHeader
		}
		h.shape = append(h.shape, int(size))
	}
	return h, nil
}
