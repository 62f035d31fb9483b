package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/printable"
)

// standardOutput escapes control characters for a terminal. A pipe or a file gets a table's cells as they are.
func standardOutput() io.Writer {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return printable.Writer{To: os.Stdout}
	}
	return os.Stdout
}

// note writes a line for the person watching.
func (g *globals) note(format string, args ...any) {
	if g.caller != nil {
		g.caller.Notify(advice.Note, printable.Text(fmt.Sprintf(format, args...)))
		return
	}
	if p := g.progress.Load(); p != nil && p.bar != nil {
		_ = p.bar.Clear() // its next update draws it again
	}
	_, _ = fmt.Fprintln(g.stderr, printable.Text(fmt.Sprintf(format, args...)))
}

// report writes the result, as JSON or as text for people.
func (g *globals) report(result any, text string) error {
	g.endProgress()
	if g.caller != nil {
		g.caller.Report(result, printable.Text(text))
		return nil
	}
	if g.JSON {
		data, err := nulljson.Marshal(result)
		if err != nil {
			return err
		}
		_, err = g.stdout.Write(append(data, '\n'))
		return err
	}
	_, err := fmt.Fprintln(g.stdout, printable.Text(text))
	return err
}

func oneLine(err error) string {
	return printable.Text(strings.NewReplacer("\n", "; ", context.Canceled.Error(), "interrupted").Replace(worded(err)))
}

// status prints an error, if there is one, and returns the exit status.
func (g *globals) status(err error) int {
	if err == nil {
		return 0
	}
	g.note("mote: %s", oneLine(err))
	if _, ok := errors.AsType[advice.UsageError](err); ok {
		return 2
	}
	return 1
}
