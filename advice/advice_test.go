package advice

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestWordReachesEveryOptionAndNoOtherText(t *testing.T) {
	inner := Usagef("%w in the column %q: raise %v", io.EOF, "Steps", Option("Steps"))
	err := errors.Join(fmt.Errorf("Steps.csv: %w", Errorf("%w, or set %v", inner, Option("Level").To(0.5))), Within("N", 0, 1, 2))
	got := Word(err, func(s Setting) string { return fmt.Sprintf("<%s %v>", s.Option, s.Value) })
	want := "Steps.csv: EOF in the column \"Steps\": raise <Steps <nil>>, or set <Level 0.5>\n<N <nil>> must be from 1 to 2, not 0"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, usage := errors.AsType[UsageError](err); !usage || !errors.Is(err, io.EOF) {
		t.Errorf("%v has lost a cause", err)
	}
}
