// Package disk lets one reader serve both real paths and an [fs.FS], so that its errors
// name a file as the user did.
package disk

import (
	"io/fs"
	"os"
	"path/filepath"
)

// FS takes any path of the operating system, unlike [os.DirFS].
var FS fs.FS = system{}

type system struct{}

func (system) Open(path string) (fs.File, error)     { return os.Open(path) }
func (system) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// Like returns files as a file system that takes what [filepath.Join] makes.
func Like(files fs.FS) fs.FS { return slashed{files} }

type slashed struct{ files fs.FS }

func (s slashed) Open(path string) (fs.File, error) { return s.files.Open(filepath.ToSlash(path)) }
