// Package cache locates the folder for what mote can fetch or make again.
package cache

import (
	"fmt"
	"os"
	"path/filepath"
)

// Dir returns $MOTE_CACHE, or else "mote" in the user's cache folder. It may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv("MOTE_CACHE"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder (%w); set MOTE_CACHE to one", err)
	}
	return filepath.Join(dir, "mote"), nil
}
