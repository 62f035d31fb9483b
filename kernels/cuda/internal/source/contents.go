package source

import (
	"slices"
	"sort"

	"github.com/mote/mote/kernels"
)

// contents gives each word of memory a value, which is zero at first. It finds those of a span without looking at the rest.
type contents[T any] map[kernels.Buffer][]stretch[T]

// stretch lasts until the next one starts.
type stretch[T any] struct {
	start int
	value T
}

// cut returns the number of the stretch that starts at a word, after making one that does.
func (c contents[T]) cut(b kernels.Buffer, word int) int {
	all := c[b]
	i := sort.Search(len(all), func(i int) bool { return all[i].start >= word })
	if i == len(all) || all[i].start != word {
		part := stretch[T]{start: word}
		if i > 0 {
			part.value = all[i-1].value
		}
		c[b] = slices.Insert(all, i, part)
	}
	return i
}

// within returns the stretches that make up a span, whose values the caller may change.
func (c contents[T]) within(s kernels.Span) []stretch[T] {
	s = inWords(s)
	first := c.cut(s.Buffer, s.Offset)
	end := c.cut(s.Buffer, s.Offset+s.Len)
	return c[s.Buffer][first:end]
}

func (c contents[T]) set(s kernels.Span, value T) {
	s = inWords(s)
	first := c.cut(s.Buffer, s.Offset)
	end := c.cut(s.Buffer, s.Offset+s.Len)
	if first < end {
		c[s.Buffer] = slices.Replace(c[s.Buffer], first, end, stretch[T]{s.Offset, value})
	}
}
