package main

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// Each script asks `mote complete` for the words that may come next, and offers files if there are none.
// The scripts of kongplete itself offer no files, and it has none for PowerShell.
//
//go:embed completion
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish,powershell" help:"bash, zsh, fish or powershell."`
}

func (completionCommand) Help() string {
	return "Add the line for your shell to its start-up file:\n\n" +
		"\teval \"$(mote completion bash)\"\n\teval \"$(mote completion zsh)\"\n\tmote completion fish | source\n" +
		"\tmote completion powershell | Out-String | Invoke-Expression"
}

func (c *completionCommand) Run(g *globals) error {
	script, err := completionScripts.ReadFile("completion/mote." + c.Shell)
	if err != nil {
		return err
	}
	_, err = g.stdout.Write(script)
	return err
}

type completeCommand struct {
	Line string `arg:"" help:"The command line, up to the cursor."`
}

func (c *completeCommand) Run(parser *kong.Kong, g *globals) error {
	if err := errors.Join(os.Setenv("COMP_LINE", c.Line), os.Unsetenv("COMP_POINT")); err != nil { // kongplete reads these.
		return err
	}
	var found strings.Builder
	parser.Stdout = &found
	kongplete.Complete(parser, kongplete.WithExitFunc(func(int) {}))
	words := slices.Sorted(strings.FieldsSeq(found.String()))
	if words == nil {
		return nil
	}
	_, err := fmt.Fprintln(g.stdout, strings.Join(words, "\n"))
	return err
}
