package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/diffusion"
)

// classNumber finds a class by its name, or else by its number. Where folders are called
// "3" and "07", a number means such a name, and never a place in the list.
func classNumber(class *string, names []string) (*int, error) {
	if class == nil {
		return nil, nil
	}
	if k := slices.Index(names, *class); k >= 0 {
		return &k, nil
	}
	number, notNumber := strconv.Atoi(*class)
	numbered := false
	for k, name := range names {
		value, err := strconv.Atoi(name)
		if err == nil && notNumber == nil && value == number {
			return &k, nil
		}
		numbered = numbered || err == nil
	}
	switch {
	case numbered:
		return nil, usagef("no class is named %q: give one of %s", *class, quoteSome(names))
	case notNumber == nil:
		return &number, nil
	case names == nil:
		return nil, usagef("no class is named %q: this model's classes, if it has any, have only numbers", *class)
	}
	return nil, usagef("no class is named %q: give a number, or one of %s", *class, quoteSome(names))
}

// quoteSome lists the first few texts.
func quoteSome(texts []string) string {
	const most = 12
	var quoted []string
	for _, text := range texts[:min(len(texts), most)] {
		quoted = append(quoted, strconv.Quote(text))
	}
	if len(texts) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(quoted, ", ")
}

// prompts returns those that the images take in turn.
func prompts(m *diffusion.Model, o diffusion.SampleOptions) []string {
	if len(o.Prompts) == 0 && m.Text != nil {
		return m.Text.Examples
	}
	return o.Prompts
}
