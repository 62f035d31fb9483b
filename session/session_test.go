package session_test

import (
	"slices"
	"testing"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/session"
)

func TestAStageBeginsOnceAndCountsInItsUnits(t *testing.T) {
	var got []session.Progress
	s := session.Session{Progress: func(p session.Progress) { got = append(got, p) }}
	advance := s.Stage("images", 10)
	advance(0, 40)
	advance(20, 40)
	s.Advance(0, 4, "images", "")
	want := []session.Progress{{Units: "images"}, {Fraction: 0.5, Count: 2, Units: "images"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheZeroSessionIsSilentAndHasNoDevice(t *testing.T) {
	var s session.Session
	s.Note("unheard")
	s.Stage("steps", 1)(1, 2)
	if _, err := s.Open(kernels.Work{}); err == nil {
		t.Error("there is no error")
	}
}
