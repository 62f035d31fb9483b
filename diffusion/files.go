package diffusion

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/disk"
)

// formatVersion is that of mote's own files in a folder, but for run.json.
const formatVersion = 1

func exists(path string) bool { return existsIn(disk.FS, path) }

func existsIn(files fs.FS, path string) bool {
	_, err := fs.Stat(files, path)
	return err == nil
}

// readText parses a small file, and names it in any error.
func readText[T any](path string, parse func([]byte) (T, error)) (T, error) {
	return readTextIn(disk.FS, path, parse)
}

func readTextIn[T any](files fs.FS, path string, parse func([]byte) (T, error)) (parsed T, err error) {
	file, err := files.Open(path)
	if err != nil {
		return parsed, err
	}
	defer func() { _ = file.Close() }()
	return component.Parse(file, path, parse)
}

// parseVersioned reads one of mote's own JSON files.
func parseVersioned[T any](data []byte) (T, error) { return parseUpTo[T](formatVersion, data) }

func parseUpTo[T any](newest int, data []byte) (parsed T, err error) {
	var version struct{ Format int }
	if json.Unmarshal(data, &version) == nil && version.Format > newest {
		return parsed, fmt.Errorf("it has format %d, and this mote reads format %d: install a newer mote", version.Format, newest)
	}
	if err := json.Unmarshal(data, &parsed); err != nil {
		return parsed, fmt.Errorf("it is corrupt: %w", err)
	}
	if version.Format < 1 {
		return parsed, errors.New("it is corrupt: it has no format number")
	}
	return parsed, nil
}

func indented(value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	return append(data, '\n'), err
}
