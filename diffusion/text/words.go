package text

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The limits of a learnt encoder.
const (
	MaxVocabulary = 16384 // rarer words of the captions are left out
	MaxTokens     = 64    // longer captions are cut
	maxLetters    = 48    // of a word; the rest are dropped
)

// unspaced lists the scripts that put no space between words.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// Words splits a text into runs of letters and digits, in one case and one Unicode form.
// A symbol such as an emoji is a word, and so is each character of a script without
// spaces. Punctuation only separates, but for an apostrophe inside a word.
func Words(text string) (words []string) {
	var word []rune
	alone := false // the word takes no more letters
	end := func() {
		if w := strings.TrimRight(string(word[:min(len(word), maxLetters)]), "'"); w != "" {
			words = append(words, w)
		}
		word, alone = word[:0], false
	}
	for _, r := range norm.NFKC.String(cases.Fold().String(norm.NFKC.String(strings.Map(visible, text)))) {
		switch {
		case unicode.IsMark(r) && len(word) > 0:
			word = append(word, r)
		case (r == '\'' || r == '’') && len(word) > 0 && !alone:
			word = append(word, '\'')
		case r != unicode.ReplacementChar && unicode.In(r, unicode.So, unicode.Sm, unicode.Sc) || unicode.In(r, unspaced...) && !unicode.IsPunct(r):
			end()
			word, alone = append(word, r), true
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			if alone {
				end()
			}
			word = append(word, r)
		default:
			end()
		}
	}
	end()
	return words
}

// visible drops what cannot be seen, which would keep an accent from joining its letter.
func visible(r rune) rune {
	if r != '\u200b' && unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
		return -1
	}
	return r
}

// count returns the captions' words, the commonest first, and the most that one caption has.
func count(captions []string) (words []string, longest int) {
	uses := map[string]int{}
	for _, caption := range captions {
		split := Words(caption)
		longest = max(longest, len(split))
		for _, word := range split[:min(len(split), MaxTokens)] {
			uses[word]++
		}
	}
	return slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) }), longest
}

// nearest returns the first of the known texts that takes the fewest edits.
func nearest(wrong string, known []string) (best string) {
	const compared = 200 // bytes, since the cost is quadratic
	least := 0
	for i, text := range known {
		if d := edlib.OSADamerauLevenshteinDistance(wrong[:min(len(wrong), compared)], text[:min(len(text), compared)]); i == 0 || d < least {
			best, least = text, d
		}
	}
	return best
}
