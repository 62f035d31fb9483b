package formula

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	datafiles "github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/sampling/internal/graph"
)

func column(levels ...string) datasets.Variables {
	return datasets.Variables{"g": {Shape: []int{len(levels)}, Values: graph.Counting[float64](1, len(levels)), Levels: levels}}
}

func TestGroupsThatDifferOnlyInSpellingAreReported(t *testing.T) {
	for twin, want := range map[string]bool{"CAFÉ": true, "cafe\u0301": true, "café.": true, "cafés": false} {
		m := must(bindText("param a[max(g)]\n0 ~ normal(a[g], 1)", column(twin, "café")))
		if got := strings.Contains(fmt.Sprint(m.Warnings()), "two groups"); got != want {
			t.Errorf("%q: got %v", twin, m.Warnings())
		}
	}
}

func TestTheCellThatMakesAColumnTextIsNamed(t *testing.T) {
	_, err := bindText("param a\ng ~ normal(a, 1)", column("1", "2", "3", "4", "5", "6", "7", "8", "9", "about 5"))
	wantError(t, "g", err, "g is text (about 5)")
}

func TestElementsThatTextIndexesHaveItsLevels(t *testing.T) {
	data := column("east", "west")
	data["h"] = column("north", "south")["g"]
	m := must(bindText("param z[2], both[2], more[3], s; a = s * z; target += a[g] + both[g] + both[h] + both[g] + more[g]; more ~ normal(0, 1); report a", data))
	var got []string
	for _, name := range m.Names() {
		got = append(got, m.Level(name))
	}
	if want := "east,west,,,,,,,east,west"; strings.Join(got, ",") != want {
		t.Errorf("got %q for %v", got, m.Names())
	}
}

func TestColumnsThatIndexOneVectorShareTheirLevels(t *testing.T) {
	data := datasets.Variables{"home": column("Ayr", "Bute")["g"], "away": column("Bute", "Coll")["g"]}
	m := must(bindText("param skill[max(home)]; target += skill[home] - 10 * skill[away]", data))
	if got := evaluator(m, layouts[0])(make([]float64, 3)).gradient; !slices.Equal(got, []float64{1, -9, -10}) || m.Level("skill[3]") != "Coll" {
		t.Errorf("got the gradient %v, and the last level %q", got, m.Level("skill[3]"))
	}
	if len(data["home"].Levels) != 2 {
		t.Error("the caller's data was changed")
	}
}

func TestIdsAndMixedLabelsFromAFileAreGroups(t *testing.T) {
	path := filepath.Join(t.TempDir(), "d.csv")
	const table = "id,dose\n9007199254740993001,5\n9007199254740993002,10\n9007199254740993001,none\n"
	if err := os.WriteFile(path, []byte(table), 0o666); err != nil {
		t.Fatal(err)
	}
	f := must(Parse("m.mote", "g = factor(id); param a[max(g)], b[max(dose)]; target += a[g] + b[dose]"))
	m := must(f.Bind(must(datafiles.ReadVariables(t.Context(), path, f.Needs()))))
	got := evaluator(m, layouts[0])(make([]float64, m.Dim())).gradient
	if !slices.Equal(got, []float64{2, 1, 1, 1, 1}) || m.Level("a[2]") != "9007199254740993002" || m.Level("b[3]") != "none" {
		t.Errorf("got the counts %v for %v", got, m.levels)
	}
}
