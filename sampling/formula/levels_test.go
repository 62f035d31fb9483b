package formula

import (
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
)

func column(levels ...string) datasets.Variables {
	return datasets.Variables{"g": {Shape: []int{len(levels)}, Values: counting[float64](1, len(levels)), Levels: levels}}
}

func TestGroupsThatDifferOnlyInSpellingAreReported(t *testing.T) {
	for twin, want := range map[string]bool{"CAFÉ": true, "cafe\u0301": true, "café.": true, "cafés": false} {
		m := must(bindText("param a[max(g)]\n0 ~ normal(a[g], 1)", column(twin, "café")))
		if got := strings.Contains(strings.Join(m.Warnings(), ""), "two groups"); got != want {
			t.Errorf("%q: got %v", twin, m.Warnings())
		}
	}
}

func TestTheCellThatMakesAColumnTextIsNamed(t *testing.T) {
	_, err := bindText("param a\ng ~ normal(a, 1)", column("1", "2", "3", "4", "5", "6", "7", "8", "9", "about 5"))
	wantError(t, "g", err, "g is text (about 5)")
}
