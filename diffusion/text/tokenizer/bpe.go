package tokenizer

import (
	"container/heap"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// CLIP's model is byte-pair encoding (Sennrich, Haddow and Birch 2016) of bytes (Radford et al. 2019). A word
// starts as its bytes, the last with a mark. The neighbours that come first in a list of merges are joined, again and again.

const endOfWord = "</w>"

type bpe struct {
	vocabulary    map[string]int
	merges        map[[2]int]merge
	inner, last   [256]int // the id of each byte within a word, and at its end
	words, marked *regexp.Regexp
}

type merge struct{ rank, id int }

func newBPE(vocabulary map[string]int, merges []pair, unknown string) (*bpe, error) {
	const words = `'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\p{L}\p{N}]+`
	b := &bpe{
		vocabulary: vocabulary, merges: make(map[[2]int]merge, len(merges)),
		words: regexp.MustCompile(words), marked: regexp.MustCompile(`<\|startoftext\|>|<\|endoftext\|>|` + words),
	}
	for rank, p := range merges {
		var ids [3]int
		for i, token := range [...]string{p[0], p[1], p[0] + p[1]} {
			id, ok := vocabulary[token]
			if !ok {
				return nil, fmt.Errorf("merge %d needs the token %.40q, which the vocabulary lacks", rank+1, token)
			}
			ids[i] = id
		}
		b.merges[[2]int{ids[0], ids[1]}] = merge{rank, ids[2]}
	}
	idOf := func(token string) int {
		if id, ok := vocabulary[token]; ok {
			return id
		}
		return vocabulary[unknown]
	}
	// The vocabulary spells a byte as its Latin-1 character. Those that cannot be seen take the characters from U+0100 in turn.
	spare := rune(0x100)
	for i := range rune(256) {
		spelling := i
		if i == ' ' || !unicode.IsPrint(i) {
			spelling = spare
			spare++
		}
		b.inner[i], b.last[i] = idOf(string(spelling)), idOf(string(spelling)+endOfWord)
	}
	return b, nil
}

func (b *bpe) ids() map[string]int { return b.vocabulary }

func (*bpe) normalise(text string) string {
	// İ is the one letter whose lower case is two characters.
	text = strings.ToLower(strings.ReplaceAll(norm.NFC.String(text), "İ", "i\u0307"))
	return strings.Join(strings.Fields(text), " ")
}

func (b *bpe) encode(ids []int, text string) []int {
	for field := range strings.FieldsSeq(text) {
		for _, piece := range b.marked.FindAllString(field, -1) {
			for _, word := range b.words.FindAllString(piece, -1) {
				ids = b.encodeWord(ids, word)
			}
		}
	}
	return ids
}

// symbol is a token of a word, in a linked list. One that has joined its left neighbour has the id -1.
type symbol struct{ id, previous, next int }

func (b *bpe) encodeWord(ids []int, word string) []int {
	symbols := make([]symbol, len(word))
	for i := range symbols {
		symbols[i] = symbol{b.inner[word[i]], i - 1, i + 1}
	}
	symbols[len(word)-1].id = b.last[word[len(word)-1]]
	mergeAt := func(i int) (merge, bool) {
		if i < 0 || symbols[i].next == len(word) {
			return merge{}, false
		}
		m, ok := b.merges[[2]int{symbols[i].id, symbols[symbols[i].next].id}]
		return m, ok
	}
	var queue candidates
	offer := func(i int) {
		if m, ok := mergeAt(i); ok {
			heap.Push(&queue, candidate{m, i})
		}
	}
	for i := range symbols {
		offer(i)
	}
	for len(queue) > 0 {
		c := heap.Pop(&queue).(candidate)
		if now, ok := mergeAt(c.at); !ok || now != c.merge {
			continue // An earlier merge took one of the pair.
		}
		left := &symbols[c.at]
		right := &symbols[left.next]
		left.id, left.next, right.id = c.id, right.next, -1
		if left.next < len(word) {
			symbols[left.next].previous = c.at
		}
		offer(left.previous)
		offer(c.at)
	}
	for i := 0; i < len(word); i = symbols[i].next {
		ids = append(ids, symbols[i].id)
	}
	return ids
}

type candidate struct {
	merge
	at int
}

// candidates is a heap of merges, by rank and then from the left. It keeps a long word from taking quadratic time.
type candidates []candidate

func (q candidates) Len() int      { return len(q) }
func (q candidates) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *candidates) Push(c any)   { *q = append(*q, c.(candidate)) }

func (q candidates) Less(i, j int) bool {
	return q[i].rank < q[j].rank || q[i].rank == q[j].rank && q[i].at < q[j].at
}

func (q *candidates) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
