package tokenizer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/rivo/uniseg"
)

// charsMap is SentencePiece's precompiled normaliser: a double-array trie (Aoe 1989), in the units of darts-clone,
// from a text to where its replacement starts. The zero value changes nothing.
type charsMap struct {
	trie         []byte
	replacements []byte // each ends with a zero
}

func parseCharsMap(data []byte) (charsMap, error) {
	if len(data) == 0 {
		return charsMap{}, nil
	}
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return charsMap{}, errors.New("its precompiled_charsmap is cut short")
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return charsMap{data[4:end], data[end:]}, nil
}

// normalise follows transformers, where a short grapheme is replaced whole by the rule for its shortest prefix.
func (m charsMap) normalise(text string) string {
	const longestWhole = 5 // bytes
	var out strings.Builder
	for state, grapheme := -1, ""; text != ""; {
		grapheme, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
		if replacement, ok := m.lookUp(grapheme); ok && len(grapheme) <= longestWhole {
			out.Write(replacement)
			continue
		}
		for _, r := range grapheme {
			if replacement, ok := m.lookUp(string(r)); ok {
				out.Write(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return strings.ToValidUTF8(out.String(), "\ufffd")
}

func (m charsMap) lookUp(text string) (replacement []byte, ok bool) {
	const isValue, hasLeaf, isFar = 1 << 31, 1 << 8, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & isFar >> 6) }
	node := offset(m.unit(0))
	for i := 0; i < len(text) && text[i] != 0; i++ {
		node ^= uint32(text[i])
		unit := m.unit(node)
		if unit&(isValue|0xff) != uint32(text[i]) {
			break
		}
		node ^= offset(unit)
		if unit&hasLeaf != 0 {
			start := min(int(m.unit(node)&^isValue), len(m.replacements))
			replacement, _, _ = bytes.Cut(m.replacements[start:], []byte{0})
			return replacement, true
		}
	}
	return nil, false
}

// unit is 0 outside the trie, which matches no byte.
func (m charsMap) unit(i uint32) uint32 {
	if i >= uint32(len(m.trie)/4) {
		return 0
	}
	return binary.LittleEndian.Uint32(m.trie[4*i:])
}
