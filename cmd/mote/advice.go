package main

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/printable"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/ssm/analysis"
)

// renamed lists the libraries' options whose flag has another name. Any other, such as MaxDepth, is --max-depth.
var renamed = map[advice.Option]string{
	"Columns":   "column",
	"Constants": "data",
	"First":     "start",
	"InputFile": "inputs",
	"Inputs":    "input",
	"Start":     "init",
}

var (
	hump      = regexp.MustCompile(`([a-z])([A-Z])`)
	shellSafe = regexp.MustCompile(`^[\pL\pN_.=/+-]*$`)
)

// spell is how this process's user gives an option: as a flag, or to a worker as a keyword.
var spell = asFlag

func flagName(o advice.Option) string {
	return cmp.Or(renamed[o], strings.ToLower(hump.ReplaceAllString(string(o), "$1-$2")))
}

// asKeyword spells a setting as Python's caller would type it.
func asKeyword(s advice.Setting) string {
	keyword := strings.ReplaceAll(flagName(s.Option), "-", "_")
	if keyword == "class" || keyword == "from" {
		keyword += "_"
	} else if s.Option == "Constants" {
		keyword = "constants"
	}
	switch value := reflect.ValueOf(s.Value); {
	case keyword == "json":
		return "the result"
	case s.Value == nil, s.Value == "FILE", s.Value == "NAME=VALUE":
		return "`" + keyword + "`"
	case s.Value == true:
		return keyword + "=True"
	case value.Kind() == reflect.String:
		return fmt.Sprintf("%s=%q", keyword, value)
	}
	return fmt.Sprintf("%s=%v", keyword, s.Value)
}

var mentionedFlag = regexp.MustCompile(`--[a-z][a-z0-9-]*`)

// flagged spells the flags in one of this package's own texts.
func flagged(text string) string {
	return mentionedFlag.ReplaceAllStringFunc(text, func(flag string) string { return spell(advice.Setting{Option: advice.Option(flag[2:])}) })
}

// usagef is [advice.Usagef] for a format that names flags.
func usagef(format string, args ...any) error { return advice.Usagef(flagged(format), args...) }

// asFlag spells a setting as it would be typed.
func asFlag(s advice.Setting) string {
	flag := "--" + flagName(s.Option)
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
	text := advice.Word(err, spell)
	switch {
	case errors.Is(err, analysis.ErrMeasurements):
		return text + ", or use mote hmm fit"
	case errors.Is(err, analysis.ErrUnset):
		return text + flagged(", or use the .mote model that fit writes to --out")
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

// notify prints a library's warning or note.
func (g *globals) notify(w advice.Warning) {
	switch {
	case g.caller != nil:
		g.caller.Notify(w.Kind, printable.Text(worded(w)))
	case w.Kind == advice.Note, w.Kind == posterior.Printed:
		g.note("%s", worded(w))
	default:
		g.note("Warning: %s", worded(w))
	}
}
