package stan

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mote/mote/internal/utf"
	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/stan/internal/eval"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// Error is a mistake in a program, or a misfit between it and its data, with its file, line and column.
type Error = source.Error

// Program is a Stan program whose names and types have been checked. It is safe for concurrent use.
type Program struct {
	tree    *syntax.Program
	checked *eval.Program
}

// Load reads a program from a file in UTF-8, or in UTF-16 with a byte-order mark.
func Load(path string) (*Program, error) {
	text, err := source.Read(path, syntax.MaxBytes+1)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s is empty; a program needs a block of parameters, or of generated quantities", path)
	}
	return Parse(path, text)
}

// Parse reads a program. The name is for messages, and for #include, which looks beside the
// file that has it, then beside the program, and then in the working folder. A mistake is an [*Error].
func Parse(name, text string) (*Program, error) {
	include := func(from, wanted string) (file, text string, err error) {
		// Stan joins even /part.stan to each folder, and R's packages write their names so. The name as it stands comes last.
		for _, folder := range []string{filepath.Dir(from), filepath.Dir(name), ".", ""} {
			file = filepath.Join(folder, wanted)
			text, err = source.Read(file, syntax.MaxBytes+1)
			if err == nil {
				break
			}
		}
		return file, text, err
	}
	tree, err := syntax.Parse(name, string(utf.Bytes([]byte(text))), include)
	if err != nil {
		return nil, err
	}
	checked, err := eval.Check(tree)
	if err != nil {
		return nil, err
	}
	return &Program{tree, checked}, nil
}

// Needs returns the names of the data.
func (p *Program) Needs() []string { return p.names(syntax.Data) }

// Required is [Program.Needs], since no variable of Stan's has a default.
func (p *Program) Required() []string { return p.Needs() }

func (p *Program) names(block syntax.Block) []string {
	names := []string{}
	for _, v := range p.checked.Variables[block] {
		names = append(names, v.Name)
	}
	return names
}
