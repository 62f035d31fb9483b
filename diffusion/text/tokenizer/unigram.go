package tokenizer

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// T5's model is SentencePiece's unigram language model (Kudo 2018). Viterbi's recursion finds the likeliest split of a word:
//
//	best[end] = max over start of best[start] + log p(word[start:end])

// space is how the vocabulary spells the start of a word.
const space = "▁"

type unigram struct {
	charsMap
	vocabulary     map[string]int
	logProbability []float64
	longest        int // bytes of a piece
	unknown        int
	unknownScore   float64
}

type piece struct {
	text           string
	logProbability float64
}

func newUnigram(pieces []piece, unknown int, normaliser charsMap) *unigram {
	const unknownPenalty = 10 // SentencePiece's
	u := &unigram{charsMap: normaliser, vocabulary: make(map[string]int, len(pieces)), unknown: unknown, unknownScore: math.Inf(1)}
	for id, p := range pieces {
		u.vocabulary[p.text] = id
		u.logProbability = append(u.logProbability, p.logProbability)
		u.longest = max(u.longest, len(p.text))
		u.unknownScore = min(u.unknownScore, p.logProbability-unknownPenalty)
	}
	return u
}

func (u *unigram) ids() map[string]int { return u.vocabulary }

func (u *unigram) encode(ids []int, text string) []int {
	for field := range strings.FieldsSeq(text) {
		for word := range strings.SplitSeq(strings.TrimPrefix(field, space), space) {
			ids = append(ids, u.viterbi(space+word)...)
		}
	}
	return ids
}

func (u *unigram) viterbi(word string) (ids []int) {
	type path struct {
		score      float64
		length, id int // of its last piece
	}
	best := make([]path, len(word)+1)
	for start, r := range word {
		extend := func(length, id int, score float64) {
			score += best[start].score
			if to := &best[start+length]; to.length == 0 || score > to.score {
				*to = path{score, length, id}
			}
		}
		for length := 1; length <= min(u.longest, len(word)-start); length++ {
			if id, ok := u.vocabulary[word[start:start+length]]; ok {
				extend(length, id, u.logProbability[id])
			}
		}
		if _, ok := u.vocabulary[string(r)]; !ok {
			extend(utf8.RuneLen(r), u.unknown, u.unknownScore)
		}
	}
	for end := len(word); end > 0; end -= best[end].length {
		ids = append(ids, best[end].id)
	}
	slices.Reverse(ids)
	return slices.CompactFunc(ids, func(a, b int) bool { return a == u.unknown && b == u.unknown })
}
