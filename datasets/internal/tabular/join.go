package tabular

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// join makes whole columns of the pieces.
func (r *reading) join(pieces []piece) {
	c := r.out
	c.Lines = closeUp(c.Lines, 1, pieces)
	for g, group := range r.Numbers {
		c.Numbers[g] = closeUp(c.Numbers[g], len(group), pieces)
	}
	for i := range c.Labels {
		c.Labels[i] = joinLabels(c.Labels[i].Codes, i, pieces)
	}
	for i := range c.Texts {
		c.Texts[i] = joinTexts(c.Texts[i].ends, i, pieces)
	}
	faults := map[int]error{}
	for _, p := range slices.Backward(pieces) {
		maps.Copy(faults, p.faults)
	}
	maps.Copy(faults, c.Faults)
	c.Faults, c.HasIDs, c.suspects = faults, map[int]bool{}, map[label][]int32{}
	before := int32(0)
	for _, p := range pieces {
		maps.Copy(c.HasIDs, p.hasIDs)
		for l, rows := range p.suspects {
			for i := range rows {
				rows[i] += before
			}
			c.suspects[l] = append(c.suspects[l], rows...)
		}
		before += int32(p.rows)
	}
}

// joinLabels replaces each piece's own codes for column i by common ones. A label keeps its first
// spelling where macOS has written its accents in another way.
func joinLabels(codes []int32, i int, pieces []piece) Labels {
	var all dictionary
	var distinct []string
	for _, p := range pieces {
		common := make([]int32, len(p.dictionaries[i].texts))
		for code, text := range p.dictionaries[i].texts {
			common[code] = all.code(norm.NFC.String(text))
			if int(common[code]) == len(distinct) {
				distinct = append(distinct, text)
			}
		}
		for row := p.first; row < p.first+p.rows; row++ {
			codes[row] = common[codes[row]]
		}
	}
	return Labels{distinct, closeUp(codes, 1, pieces)}
}

// joinTexts packs the pieces' texts for column i together.
func joinTexts(ends []int, i int, pieces []piece) Text {
	size := 0
	for _, p := range pieces {
		for row := p.first; row < p.first+p.rows; row++ {
			ends[row+1] += size
		}
		size += len(p.texts[i])
	}
	var cells strings.Builder
	cells.Grow(size)
	for _, p := range pieces {
		cells.Write(p.texts[i])
	}
	rows := len(closeUp(ends[1:], 1, pieces))
	return Text{cells.String(), ends[:rows+1]}
}

// closeUp removes the room left by lines that were not rows.
func closeUp[T any](array []T, width int, pieces []piece) []T {
	end := 0
	for _, p := range pieces {
		if end != p.first*width {
			copy(array[end:], array[p.first*width:][:p.rows*width])
		}
		end += p.rows * width
	}
	return array[:end]
}
