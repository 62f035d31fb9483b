package integrate

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAnIntegralThatDivergesFailsAndIsNullInJSON(t *testing.T) {
	all, err := Compare(t.Context(), shared, problem("x^-1.3", unit), Options{N: 1 << 15})
	check(t, err)
	for _, c := range all {
		text := string(must(json.Marshal(c)))
		if c.Method != Importance && (c.Failure == nil || !strings.Contains(text, `"StandardError":null`) || !strings.Contains(text, `"Cost":`)) {
			t.Errorf("got %s", text)
		}
	}
	if text := string(must(json.Marshal(integral(t, shared, bell, Options{N: 100})))); !strings.Contains(text, `"LogNormaliser":null`) {
		t.Errorf("got %s", text)
	}
}
