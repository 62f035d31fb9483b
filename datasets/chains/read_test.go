package chains

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func readAll(t *testing.T, path string, places ...int) (*Run, []float64, error) {
	t.Helper()
	run, err := Open(path)
	if err != nil {
		return nil, nil, err
	}
	values, _, err := run.Read(t.Context(), places)
	return run, values, err
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	folder, names := t.TempDir(), []string{"sigma.y", "x[2]:1[3]"}
	values := []float64{0.1, math.NaN(), -1, 1e-300, math.Inf(-1), -2}
	fitted := Fitted{Levels: map[string][]string{"g": {"a"}}}
	w, err := Create(folder, Layout{Chains: 2, Draws: 1, Names: names, Statistics: []string{"lp__"}, Fitted: fitted})
	if err != nil || w.Write(values) != nil || w.Commit() != nil {
		t.Fatal(err)
	}
	run, got, err := readAll(t, folder, 1, 2, 0)
	if err != nil || !floats.Same(got, values) || run.Fitted.Levels["g"][0] != "a" || !slices.Equal(run.Columns[1:], []string{"sigma_y", "x.2:1.3"}) {
		t.Errorf("got %v from %+v, %v", got, run, err)
	}
}

func TestOtherWritersFiles(t *testing.T) {
	const earlier = "# Written by mote\n# method = sample\n#     save_warmup = false\nlp__,x\n# Adaptation terminated\n0,1\n0,2\n# \n# End of the chain\n"
	const warmed = "\ufeff#   num_warmup = 3\r\n#   save_warmup = true\r\n#   thin = 2\r\nlp__,x\r\n0,9\r\n0,9\r\n# Adaptation terminated\r\n0,3\r\n0,4\r\n"
	for want, files := range map[string][]string{
		"":                  {earlier, warmed},
		"cut short, so":     {earlier, "lp__,x\n0,1\n"},
		"line 4: wrong":     {earlier, "# a\nlp__,x\n0,1\n0"},
		`"a" is not`:        {"lp__,x\n0,a\n"},
		"folder of its own": {earlier, "lp__,y\n0,1\n0,2\n"},
		"no draws":          {"lp__,x\n"},
		"no row of names":   {""},
	} {
		folder := t.TempDir()
		for i, text := range files {
			if err := os.WriteFile(filepath.Join(folder, "output_"+string(rune('1'+i))+".csv"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_, got, err := readAll(t, folder, 1)
		if want == "" && !slices.Equal(got, []float64{1, 2, 3, 4}) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v and %v, want %q", got, err, want)
		}
	}
}
