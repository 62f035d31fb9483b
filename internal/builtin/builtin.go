// Package builtin lets the built-in model be named where a checkpoint's folder is.
package builtin

import (
	"io/fs"
	"os"
)

// Name stands for the model.
const Name = "builtin"

// Files is its pipeline. Package digits sets it, so only programs that import that carry the weights.
var Files fs.FS

// Is reports whether a checkpoint is the built-in model. A folder of that name comes first.
func Is(checkpoint string) bool {
	if checkpoint != Name || Files == nil {
		return false
	}
	info, err := os.Stat(Name)
	return err != nil || !info.IsDir()
}
