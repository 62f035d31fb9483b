package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Each script asks `mote complete` for the words that may come next, and offers files if there are none.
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
	words := strings.Fields(strings.ReplaceAll(c.Line, "=", " ") + "|") // the bar keeps an empty last word
	if len(words) < 2 {
		return nil
	}
	before, last := words[1:len(words)-1], strings.TrimSuffix(words[len(words)-1], "|")
	line, err := kong.Trace(parser, before)
	if err != nil {
		return err
	}
	for _, word := range nextWords(line, words[len(words)-2], strings.HasPrefix(last, "-")) {
		if word != "" && strings.HasPrefix(word, last) {
			if _, err := fmt.Fprintln(g.stdout, word); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextWords lists the values of the flag that came last, or else the flags, verbs or fixed arguments.
func nextWords(line *kong.Context, previous string, wantFlags bool) (words []string) {
	flags := slices.DeleteFunc(line.Flags(), func(f *kong.Flag) bool { return f.Hidden })
	for _, flag := range flags {
		if previous == "--"+flag.Name && !flag.IsBool() {
			return flag.EnumSlice()
		}
		words = append(words, "--"+flag.Name)
	}
	if wantFlags {
		return words
	}
	command := line.Model.Node
	if selected := line.Selected(); selected != nil {
		command = selected
	}
	words = nil
	for _, verb := range command.Children {
		if !verb.Hidden {
			words = append(words, verb.Name)
		}
	}
	for _, argument := range command.Positional {
		words = append(words, argument.EnumSlice()...)
	}
	return words
}
