package ndarray

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets/internal/input"
)

// The header is handled here because npyio trusts its length, panics on a corrupt
// one, and writes one only for an array that is whole in memory.

// NPYMagic starts a .npy file.
const NPYMagic = "\x93NUMPY"

var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([\w\[\]]+)['"]|\[)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL,\s]*)\)`) // Python 2 wrote 28L
	number   = regexp.MustCompile(`\d+`)

	errNPYHeader = errors.New("the .npy header is corrupt; " + input.FetchAgain)
)

// ReadNPYHeader reads the magic, the version, a length and a Python dictionary.
func ReadNPYHeader(r *input.File) (Header, error) {
	var start [len(NPYMagic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return Header{}, err
	}
	lengthSize, ok := map[byte]int{1: 2, 2: 4, 3: 4}[start[len(NPYMagic)]]
	if !ok {
		return Header{}, errNPYHeader
	}
	var length [4]byte
	if _, err := io.ReadFull(r, length[:lengthSize]); err != nil {
		return Header{}, err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > math.MaxUint16 {
		return Header{}, errNPYHeader
	}
	dictionary := make([]byte, size)
	if _, err := io.ReadFull(r, dictionary); err != nil {
		return Header{}, err
	}
	return parseNPYDictionary(string(dictionary))
}

// NPYHeaderSize returns the number of bytes before the elements, if the header is sound. It consumes nothing.
func NPYHeaderSize(r *input.File) int64 {
	const version, length = len(NPYMagic), len(NPYMagic) + 2 // where each lies
	start, err := r.Peek(length + 4)
	switch {
	case err != nil:
		return 0
	case start[version] == 1:
		return int64(length+2) + int64(binary.LittleEndian.Uint16(start[length:]))
	}
	return int64(length+4) + int64(binary.LittleEndian.Uint32(start[length:]))
}

func parseNPYDictionary(text string) (Header, error) {
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return Header{}, errNPYHeader
	}
	element, ok := dtypes[descr[2]]
	if !ok {
		return Header{}, errors.New("the array holds text, objects or records; save one of plain integers or floats")
	}
	h := Header{Dtype: element, BigEndian: descr[1] == ">", Fortran: order[1] == "True"}
	for _, digits := range number.FindAllString(shape[1], -1) {
		size, err := strconv.Atoi(digits)
		if err != nil {
			return Header{}, errNPYHeader
		}
		h.Shape = append(h.Shape, size)
	}
	return h, nil
}

// NPYHeader returns what precedes the elements in a .npy file.
func NPYHeader(descr string, shape ...int) []byte {
	const version, alignment = "\x01\x00", 64
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, sizes)
	used := len(NPYMagic+version) + 2 + len(text) + len("\n")
	text += strings.Repeat(" ", -used&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(NPYMagic+version), uint16(len(text))), text...)
}

// IDXMagic starts an IDX file.
const IDXMagic = "\x00\x00"

var (
	idxTypes     = map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}
	errIDXHeader = errors.New("the file is not IDX, or its header is corrupt; " + input.FetchAgain)
)

// readIDXHeader reads two zero bytes, the type, the rank, and a 32-bit size for each axis.
func readIDXHeader(r *input.File) (Header, error) {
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
