package stan

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/stan/internal/eval"
	"github.com/mote/mote/sampling/stan/internal/library"
)

var tries = flag.Int("tries", 300, "how many changed programs and odd calls to try")

// seedPrograms returns valid programs, and data that serves them all.
func seedPrograms(t testing.TB) (programs []string, values datasets.Variables) {
	read := func(name string) string { return string(must(os.ReadFile("testdata/language/" + name))(t)) }
	programs = []string{strings.Replace(read("model.stan"), `#include "helpers.stan"`, read("helpers.stan"), 1)}
	for _, name := range slices.Sorted(maps.Keys(rowsModels)) {
		programs = append(programs, fmt.Sprintf(rowsProgram, rowsModels[name]))
	}
	return programs, must(tables.ReadVariables(t.Context(), "testdata/language/data.json", nil))(t)
}

// checkSurvives checks that a text gives valid lane code, or else an error with its place. It reports which.
func checkSurvives(t *testing.T, text string, values datasets.Variables) (valid bool) {
	t.Helper()
	p, err := Parse("m.stan", strings.ReplaceAll(text, "#include", ""))
	var m *Model
	if err == nil {
		m, err = p.Bind(t.Context(), values, Options{})
	}
	if valid = err == nil; valid && m.Dim() > 0 {
		b := lanes.NewBuilder(1, false)
		gradientStep(m).Record(b)
		m.Generate(b, b.NewRandom(0, 0, b.Const(0), b.Const(0)), m.Report(b, b.Read(0, 1, m.Dim())))
		if err = b.Finish().Err(); err == nil {
			err = m.Explain(make([]float64, m.Dim()))
		}
	}
	if _, placed := errors.AsType[*Error](err); err != nil && (!placed || errors.Is(err, eval.ErrInternal)) {
		t.Errorf("%v, in:\n%s", err, text)
	}
	return valid
}

func FuzzPrograms(f *testing.F) {
	programs, values := seedPrograms(f)
	f.Add(programs[0])
	f.Add(programs[1])
	f.Fuzz(func(t *testing.T, text string) { checkSurvives(t, text, values) })
}

// Most changes of a byte are mistakes of syntax. A change of a token for one of its kind gets further.
func TestChangedTokensGiveAModelOrAnError(t *testing.T) {
	programs, values := seedPrograms(t)
	tokens := regexp.MustCompile(`[a-zA-Z]\w*|\d+(\.\d+)?|[.]?[-+*/^%<>]=?|[^\s\w]`)
	kinds := regexp.MustCompile(`^(?:([a-zA-Z])|(\d)|([-+*/^%<>.])|.)`)
	kind := func(token string) int { return slices.Index(kinds.FindStringSubmatchIndex(token)[2:], 0) }
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range *tries {
		text := programs[random.IntN(2)*random.IntN(len(programs))]
		text = strings.Replace(text, "while (1)", "for (turn in 1:9)", 1) // A loop that never ends takes seconds to refuse.
		places := tokens.FindAllStringIndex(text, -1)
		at := places[random.IntN(len(places))]
		for range 20 {
			from := places[random.IntN(len(places))]
			if other := text[from[0]:from[1]]; kind(other) == kind(text[at[0]:at[1]]) {
				text = text[:at[0]] + other + text[at[1]:]
				break
			}
		}
		if checkSurvives(t, text, values) {
			valid++
		}
	}
	if valid < *tries/20 {
		t.Errorf("only %d of the programs were valid", valid)
	}
}

// Each call is of a random function, with arguments of its types but of any sizes, which may be 0.
func TestOddCallsGiveAModelOrAnError(t *testing.T) {
	forms := map[string][]string{
		"int": {"0", "1", "2", "-1", "3"}, "real": {"0.5", "s", "0", "-s", "3"},
		"vector": {"v[1:#]", "rep_vector(0.5, #)"}, "row_vector": {"v[1:#]'"}, "matrix": {"M[1:#, 1:#]", "M[1:2, 1:2]", "identity_matrix(#)"},
		"int[]": {"rep_array(1, #)", "{2, 0}"}, "real[]": {"rep_array(s, #)", "rep_array(0.5, #)"}, "real[,]": {"rep_array(s, #, #)"},
		"vector[]": {"rep_array(v[1:#], #)"}, "row_vector[]": {"rep_array(v[1:#]', #)"}, "matrix[]": {"rep_array(M[1:#, 1:#], #)"},
	}
	classes := strings.NewReplacer("ints", "int|int[]", "reals", "real|real[]|vector", "vectors", "vector|vector[]",
		"any[]", "real[]|vector[]", "any", "real|vector|matrix|vector[]")
	random, names := rand.New(rand.NewPCG(1, 2)), library.Names()
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	for range *tries {
		name := pick(names)
		overloads := library.Overloads(name)
		_, list, _ := strings.Cut(strings.TrimSuffix(overloads[random.IntN(len(overloads))].Signature, ")"), "(")
		var args []string
		for parameter := range strings.SplitSeq(list, ", ") {
			if options := forms[pick(strings.Split(classes.Replace(parameter), "|"))]; options != nil {
				args = append(args, pick(options))
			}
		}
		call := regexp.MustCompile("#").ReplaceAllStringFunc(strings.Join(args, ", "), func(string) string { return pick([]string{"0", "1", "2", "2", "3"}) })
		block := "model { target += %s(%s); }"
		if strings.HasSuffix(name, "_rng") {
			block = "generated quantities { int n = num_elements(%s(%s)); }"
		}
		checkSurvives(t, "parameters { real<lower=0> s; vector<lower=0>[3] v; matrix[3, 3] M; }\n"+fmt.Sprintf(block, name, call), nil)
	}
}
