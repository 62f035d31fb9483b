package ranks_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/internal/fakeranks"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/ranks"
)

func want[T comparable](what string, got []T, err error, wanted ...T) error {
	if err == nil && !slices.Equal(got, wanted) {
		return fmt.Errorf("%s gives %v, want %v", what, got, wanted)
	}
	return err
}

// operations each check their own result, on three ranks.
var operations = []func(g *ranks.Group) error{
	func(g *ranks.Group) error {
		values := []float32{1, float32(g.Rank())}
		return want("Sum", values, g.Sum(values), 3, 3)
	},
	func(g *ranks.Group) error {
		values := []float32{float32(7 + g.Rank())}
		return want("Broadcast", values, g.Broadcast(values), 7)
	},
	func(g *ranks.Group) error {
		if g.Rank() > 0 {
			return g.Gather(nil, []float32{float32(g.Rank()), 5})
		}
		all := make([]float32, 6)
		return want("Gather", all, g.Gather(all, []float32{0, 5}), 0, 5, 1, 5, 2, 5)
	},
	func(g *ranks.Group) error {
		most, err := g.Max(int64(g.Rank()%2 - 9))
		return want("Max", []int64{most}, err, -8)
	},
	func(g *ranks.Group) error {
		shared, err := ranks.Share(g, make([]int, 2+g.Rank()))
		return want("Share", shared, err, 0, 0)
	},
	func(g *ranks.Group) error {
		all, err := ranks.Collect(g, strings.Repeat("é", g.Rank()))
		return want("Collect", all, err, "", "é", "éé")
	},
	func(g *ranks.Group) error { return g.Same("things", "a", []float32{1}) },
}

func TestAFailureAtAnyPointEndsEveryRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		program := rapid.SliceOfN(rapid.IntRange(0, len(operations)-1), 0, 6).Draw(t, "program")
		failAt := rapid.SliceOfN(rapid.IntRange(0, 2*len(program)+1), 3, 3).Draw(t, "failAt")
		broken := errors.New("broken")
		errs := fakeranks.Run(3, func(g *ranks.Group) error {
			for i := 0; i != failAt[g.Rank()]; i++ {
				if i == len(program) {
					return nil
				}
				if err := operations[program[i]](g); err != nil {
					return cmp.Or(g.Sum(nil), errors.New("the failure was forgotten"))
				}
			}
			return broken
		})
		first := slices.Min(failAt)
		for rank, err := range errs {
			peer, isPeer := errors.AsType[*ranks.PeerError](err)
			switch {
			case first > len(program) && err == nil:
			case first <= len(program) && failAt[rank] == first && errors.Is(err, broken):
			case isPeer && peer.Rank == slices.Index(failAt, first) && peer.Message == "broken":
			default:
				t.Fatalf("rank %d ends with %v", rank, err)
			}
		}
	})
}

func TestRanksThatDisagreeAreTold(t *testing.T) {
	for text, works := range map[string][]func(*ranks.Group) error{
		"out of step": {
			func(g *ranks.Group) error { return g.Sum(make([]float32, 1+g.Rank())) },
			func(g *ranks.Group) error { return operations[g.Rank()](g) },
		},
		"rank 2 has other things": {
			func(g *ranks.Group) error { return g.Same("things", g.Rank()/2) },
			func(g *ranks.Group) error { return g.Same("things", 1, []float32{float32(g.Rank() / 2)}) },
		},
	} {
		for _, work := range works {
			for rank, err := range fakeranks.Run(3, work) {
				if err == nil || !strings.Contains(err.Error(), text) {
					t.Errorf("rank %d ends with %v, want %q", rank, err, text)
				}
			}
		}
	}
}

func TestPartsCoverTheItemsEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, n := rapid.IntRange(1, 9).Draw(t, "size"), rapid.IntRange(0, 40).Draw(t, "n")
		firsts, counts, end := make([]int, size), make([]int, size), 0
		fakeranks.Run(size, func(g *ranks.Group) error {
			firsts[g.Rank()], counts[g.Rank()] = g.Part(n)
			return nil
		})
		for rank, count := range counts {
			if firsts[rank] != end || count > counts[0] || count < counts[0]-1 {
				t.Fatalf("the parts start at %v and have %v items", firsts, counts)
			}
			end += count
		}
		if end != n {
			t.Fatalf("the parts end at %d", end)
		}
	})
}
