package hub

import (
	"fmt"
	"path/filepath"
)

// Pin records a model that another depends on, so that it can be found again and any change noticed.
type Pin struct {
	// Name is what [Repo.Pinned] gave.
	Name string `json:"name"`
	// Checksum is of what the dependent model uses. It is empty until that has been read.
	Checksum string `json:"checksum"`
}

// Follow returns the pin of a model that has been opened, or says that it is not the pinned one. The zero Pin takes any.
func (p Pin) Follow(r *Repo, checksum func() (string, error)) (found Pin, err error) {
	if found.Checksum, err = checksum(); err != nil {
		return found, err
	}
	found.Name, err = r.Pinned()
	switch {
	case err != nil || p.Checksum == "" || p.Checksum == found.Checksum:
		return found, err
	case p.Name == found.Name:
		return found, fmt.Errorf("%s has changed since training began", p.Name)
	}
	return found, fmt.Errorf("%s differs from %s, on which training began", found.Name, p.Name)
}

// Absolute returns a name that [Open] takes alike from any folder.
func Absolute(name string) (string, error) {
	if name == "" || IsID(name) {
		return name, nil
	}
	return filepath.Abs(name)
}
