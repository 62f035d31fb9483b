package session_test

import (
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/session"
)

// A program hears a job's notes and progress through the session that it gives to the job.
func Example() {
	s := session.Session{
		Notify:   func(w advice.Warning) { fmt.Println(w.Kind, "-", w) },
		Progress: func(p session.Progress) { fmt.Printf("%.0f%%, %v %s\n", 100*p.Fraction, p.Count, p.Units) },
	}

	// A job makes these calls.
	s.Note("Fitting %d series", 4)
	progress := s.Stage("series", 1)
	progress(1, 4)
	progress(4, 4)
	// Output:
	// note - Fitting 4 series
	// 0%, 0 series
	// 25%, 1 series
	// 100%, 4 series
}
