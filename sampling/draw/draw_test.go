package draw

import (
	"strings"
	"testing"
)

func FuzzDistribution(f *testing.F) {
	for _, text := range []string{"gamma(2, 3)", "categorical([1/3, pow(2, 1)/3])", "categorical([])", "multi_normal([0, 0], [[2, 1], [1, 2]])", "multi_normal([0], [)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := (Job{Distribution: text}).sampler(); err == nil && s.dim < 1 || err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v and the error %v", s, err)
		}
	})
}
