// Package disk opens the files that users name. Those are the operating system's, but for any that a worker
// holds in memory for its caller: see held.go.
package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Open is [os.Open] for reading.
func Open(path string) (fs.File, error) {
	if Holds(path) {
		return openHeld(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, explainHeld(path, err)
	}
	return file, nil
}

// Stat is [os.Stat].
func Stat(path string) (fs.FileInfo, error) {
	if Holds(path) {
		return openHeld(path)
	}
	info, err := os.Stat(path)
	return info, explainHeld(path, err)
}

// ReadFile is [os.ReadFile].
func ReadFile(path string) ([]byte, error) {
	if !Holds(path) {
		return os.ReadFile(path)
	}
	file, err := openHeld(path)
	if err != nil {
		return nil, err
	}
	return slices.Clone(file.content), nil
}

// Abs is [filepath.Abs]. A held file is in no folder, so its name stays.
func Abs(path string) (string, error) {
	if Holds(path) {
		return path, nil
	}
	return filepath.Abs(path)
}

// FS takes any path, unlike [os.DirFS]. So one reader serves both paths and an [fs.FS], and its errors name a file as the user did.
var FS fs.FS = system{}

type system struct{}

func (system) Open(path string) (fs.File, error)     { return Open(path) }
func (system) Stat(path string) (fs.FileInfo, error) { return Stat(path) }

// Like returns files as a file system that takes what [filepath.Join] makes.
func Like(files fs.FS) fs.FS { return slashed{files} }

type slashed struct{ files fs.FS }

func (s slashed) Open(path string) (fs.File, error) { return s.files.Open(filepath.ToSlash(path)) }
