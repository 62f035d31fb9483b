// Package advice is how mote's libraries warn, and how a message names the option that would mend things.
//
// A message names an option by its Go field, as an [Option] among the arguments of its format. A front end then
// spells the options as its users know them, with [Word]: the command has --max-depth where Go has MaxDepth.
package advice

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Option is the name of a field of some call's options, such as "MaxDepth".
type Option string

// To returns the option with a value.
func (o Option) To(value any) Setting { return Setting{o, value} }

// Setting is an option, and its value unless that is nil.
type Setting struct {
	Option Option
	Value  any
}

func (s Setting) String() string {
	if s.Value == nil {
		return string(s.Option)
	}
	return fmt.Sprintf("%s: %#v", s.Option, s.Value)
}

// message keeps its arguments, so that it can be worded again.
type message struct {
	format string
	args   []any
}

// Errorf is [fmt.Errorf] for a message with an [Option] or a [Setting] among its arguments, under %v.
func Errorf(format string, args ...any) error { return &message{format, args} }

func (m *message) Error() string { return fmt.Errorf(m.format, m.args...).Error() }
func (m *message) Unwrap() error { return fmt.Errorf(m.format, m.args...) }

// Word returns the text of an error or a warning, with each option as spell has it. Any error may wrap the message.
func Word(err error, spell func(Setting) string) string {
	if m, ok := err.(*message); ok { //nolint:errorlint // this is the walk down the tree
		args := slices.Clone(m.args)
		for i, arg := range args {
			switch arg := arg.(type) {
			case Option:
				args[i] = spell(Setting{Option: arg})
			case Setting:
				args[i] = spell(arg)
			case error:
				args[i] = errors.New(Word(arg, spell))
			}
		}
		return fmt.Errorf(m.format, args...).Error()
	}
	// Another error keeps only its text, in which that of each cause stands whole.
	text := err.Error()
	for _, cause := range causes(err) {
		text = strings.Replace(text, cause.Error(), Word(cause, spell), 1)
	}
	return text
}

func causes(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if cause := errors.Unwrap(err); cause != nil {
		return []error{cause}
	}
	return nil
}

// Kind tells warnings apart. Each package declares its own.
type Kind string

// Note is the kind of a remark that tells of no trouble, such as a choice that was made for the caller.
const Note Kind = "note"

// Warning is a trouble that did not stop the work. In JSON it is its text.
type Warning struct {
	Kind Kind
	Err  error // the message, or a value of a type with the details
}

// Warnf returns a warning whose message is as [Errorf] makes it.
func Warnf(kind Kind, format string, args ...any) Warning {
	return Warning{kind, Errorf(format, args...)}
}

func (w Warning) Error() string { return w.Err.Error() }
func (w Warning) Unwrap() error { return w.Err }

// MarshalText returns the message.
func (w Warning) MarshalText() ([]byte, error) { return []byte(w.Error()), nil }
