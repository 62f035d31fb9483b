package tables

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/datasets/internal/tabular"
)

// doubtNA warns of NA among codes of two capitals, where it may be North America or Namibia.
func doubtNA(column tabular.Labels, symbols, known []string) []string {
	unlike := func(symbol string) bool {
		return len(symbol) != 2 || min(symbol[0], symbol[1]) < 'A' || max(symbol[0], symbol[1]) > 'Z'
	}
	if known != nil || len(symbols) == 0 || !slices.Contains(column.Distinct, "NA") || slices.ContainsFunc(symbols, unlike) {
		return nil
	}
	return []string{"NA was taken as a missing value: if it is a symbol, list the symbols or put another name in its place"}
}

// doubtTwins warns of two labels that are probably one, typed in two ways. Short codes such as a and A are often meant to differ.
func doubtTwins(labels []string) []string {
	const shortest = 3
	seen := make(map[string]string, len(labels))
	for _, label := range labels {
		plain := strings.ToLower(strings.TrimSuffix(norm.NFKC.String(label), "."))
		if twin, ok := seen[plain]; ok && utf8.RuneCountInString(plain) >= shortest {
			return []string{fmt.Sprintf("%.40q and %.40q were kept apart: if they are the same, spell them alike", twin, label)}
		}
		seen[plain] = label
	}
	return nil
}
