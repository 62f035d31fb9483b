package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// file is an entry of an archive.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

const licencesName = "THIRD_PARTY_LICENSES.txt"

// shipped maps files of the checkout to their folder in an archive.
var shipped = [][2]string{
	{"*.md", "."}, {"LICENSE", "."}, {"docs/*", "docs"},
	{"examples/*.md", "examples"}, {"examples/*.mote", "examples"}, {"examples/*.json", "examples"}, {"examples/*.csv", "examples"},
	{"examples/*.stan", "examples"}, {"python/notebooks/*.ipynb", "python/notebooks"},
	{"cmd/mote/completion/*", "completion"},
}

func (t target) contents(program string) ([]file, error) {
	binary, err := os.ReadFile(program)
	licences, missing := t.licences()
	if err := errors.Join(err, missing); err != nil {
		return nil, err
	}
	files := []file{{filepath.Base(program), 0o755, binary}, {licencesName, 0o644, licences}}
	for _, s := range shipped {
		matches, _ := filepath.Glob(s[0]) // only a bad pattern fails
		for _, match := range matches {
			data, err := os.ReadFile(match)
			if err != nil {
				return nil, err
			}
			files = append(files, file{path.Join(s[1], filepath.Base(match)), 0o644, data})
		}
	}
	return files, nil
}

var legal = regexp.MustCompile(`(?i)(^|/)((third_party_)?licen[cs]e|copying|notice|patents|authors)`)

// licences joins the licence texts of Go and of each module that the target links.
func (t target) licences() ([]byte, error) {
	listing, err := t.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}", "./cmd/mote")
	if err != nil {
		return nil, err
	}
	root, err := t.goTool("list", "-f", "{{.Root}}", "runtime")
	if err != nil {
		return nil, err
	}
	text, err := appendLicences(nil, "Go", os.DirFS(root), "LICENSE")
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(listing, "\n"))) {
		if module, folder, ok := strings.Cut(line, " "); ok && err == nil {
			text, err = appendLicences(text, module, os.DirFS(folder), ".")
		}
	}
	return text, err
}

func appendLicences(text []byte, module string, source fs.FS, root string) ([]byte, error) {
	before := len(text)
	err := fs.WalkDir(source, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !legal.MatchString(name) || path.Ext(name) == ".go" || strings.Contains(name, "testdata/") {
			return err
		}
		data, err := fs.ReadFile(source, name)
		text = fmt.Appendf(text, "======== %s: %s\n\n%s\n", module, name, data)
		return err
	})
	if err == nil && len(text) == before {
		err = fmt.Errorf("%s has no licence file", module)
	}
	return text, err
}
