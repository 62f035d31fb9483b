// Package builtin holds the built-in model of digits, which can be named where a checkpoint's folder is.
package builtin

import (
	"embed"
	"io/fs"
	"os"
)

// Name stands for the model.
const Name = "builtin"

//go:embed model
var embedded embed.FS

// Files returns its pipeline.
func Files() fs.FS {
	files, _ := fs.Sub(embedded, "model") // It fails only for a malformed name.
	return files
}

// Is reports whether a checkpoint is the built-in model. A folder of that name comes first.
func Is(checkpoint string) bool {
	if checkpoint != Name {
		return false
	}
	info, err := os.Stat(Name)
	return err != nil || !info.IsDir()
}
