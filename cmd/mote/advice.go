package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/ssm/analysis"
)

// renamed lists the libraries' options whose flag has another name. Any other, such as MaxDepth, is --max-depth.
var renamed = map[advice.Option]string{
	"Columns":   "column",
	"First":     "start",
	"InputFile": "inputs",
	"Inputs":    "input",
	"Start":     "init",
}

var (
	hump      = regexp.MustCompile(`([a-z])([A-Z])`)
	shellSafe = regexp.MustCompile(`^[\pL\pN_.=/+-]*$`)
)

// asFlag spells a setting as it would be typed.
func asFlag(s advice.Setting) string {
	flag := "--" + cmp.Or(renamed[s.Option], strings.ToLower(hump.ReplaceAllString(string(s.Option), "$1-$2")))
	if s.Value == nil || s.Value == true {
		return flag
	}
	value := fmt.Sprint(s.Value)
	if !shellSafe.MatchString(value) {
		value = strconv.Quote(value)
	}
	return flag + " " + value
}

// worded returns the text of a library's error or warning, with flags for its options.
// It adds the other command that would mend the trouble, if there is one.
func worded(err error) string {
	text := advice.Word(err, asFlag)
	switch {
	case errors.Is(err, analysis.ErrMeasurements):
		return text + ", or use mote hmm fit"
	case errors.Is(err, analysis.ErrUnset):
		return text + ", or use the model that fit --out FILE.mote writes"
	}
	return text
}

// wordedAll returns the warnings for JSON, where none is an empty list.
func wordedAll(warnings []advice.Warning) []string {
	texts := make([]string, len(warnings))
	for i, warning := range warnings {
		texts[i] = worded(warning)
	}
	return texts
}

// warn notes a trouble that does not stop the work.
func (g *globals) warn(trouble error) { g.note("Warning: %s", worded(trouble)) }

// notify prints a library's warning or note.
func (g *globals) notify(w advice.Warning) {
	if w.Kind == advice.Note {
		g.note("%s", worded(w))
	} else {
		g.warn(w)
	}
}
