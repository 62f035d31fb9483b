package datasets

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The header is handled here because npyio trusts its length, panics on a corrupt
// one, and writes one only for an array that is whole in memory.

const npyMagic = "\x93NUMPY"

var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([\w\[\]]+)['"]|\[)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL,\s]*)\)`) // Python 2 wrote 28L
	number   = regexp.MustCompile(`\d+`)

	errNPYHeader = errors.New("the .npy header is corrupt; " + fetchAgain)
)

// readNPYHeader reads the magic, the version, a length and a Python dictionary.
func readNPYHeader(r io.Reader) (header, error) {
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return header{}, err
	}
	lengthSize, ok := map[byte]int{1: 2, 2: 4, 3: 4}[start[len(npyMagic)]]
	if !ok {
		return header{}, errNPYHeader
	}
	var length [4]byte
	if _, err := io.ReadFull(r, length[:lengthSize]); err != nil {
		return header{}, err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > math.MaxUint16 {
		return header{}, errNPYHeader
	}
	dictionary := make([]byte, size)
	if _, err := io.ReadFull(r, dictionary); err != nil {
		return header{}, err
	}
	return parseNPYDictionary(string(dictionary))
}

func parseNPYDictionary(text string) (header, error) {
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return header{}, errNPYHeader
	}
	element, ok := dtypes[descr[2]]
	if !ok {
		return header{}, errors.New("the array holds text, objects or records; save one of plain integers or floats")
	}
	h := header{dtype: element, bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	for _, digits := range number.FindAllString(shape[1], -1) {
		size, err := strconv.Atoi(digits)
		if err != nil {
			return header{}, errNPYHeader
		}
		h.shape = append(h.shape, size)
	}
	return h, nil
}

// npyHeader returns what precedes the elements in a .npy file.
func npyHeader(descr string, shape ...int) []byte {
	const version, alignment = "\x01\x00", 64
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, sizes)
	used := len(npyMagic+version) + 2 + len(text) + len("\n")
	text += strings.Repeat(" ", -used&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(npyMagic+version), uint16(len(text))), text...)
}
