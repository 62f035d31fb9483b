package imageset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/mote/mote/datasets/internal/input"
)

// mostNamed is the most files to name for one cause. More than that is no accident of
// single files, and their names would bury the cause.
const mostNamed = 1000

// FileError says why one file cannot be read.
type FileError = input.FileError

// UnreadableError names the files of a folder that cannot be read.
type UnreadableError struct {
	// Files has an error for each, in the order of the pictures.
	Files []*FileError
}

// unreadable gathers the faults that are not nil, each a *FileError. It is nil if there are none.
func unreadable(faults []error) error {
	e := new(UnreadableError)
	for _, fault := range faults {
		if file, ok := errors.AsType[*FileError](fault); ok {
			e.Files = append(e.Files, file)
		}
	}
	if e.Files == nil {
		return nil
	}
	return e
}

// Error is one line, in which the files are grouped by cause.
func (e *UnreadableError) Error() string {
	var causes []string
	paths := map[string][]string{}
	for _, file := range e.Files {
		cause := withMend(file.Err)
		if paths[cause] == nil {
			causes = append(causes, cause)
		}
		paths[cause] = append(paths[cause], file.Path)
	}
	groups := make([]string, len(causes))
	for i, cause := range causes {
		named := paths[cause]
		if more := len(named) - mostNamed; more > 0 {
			named = append(slices.Clip(named[:mostNamed]), fmt.Sprintf("and %d more", more))
		}
		groups[i] = strings.Join(named, ", ") + ": " + cause
	}
	if len(e.Files) == 1 {
		return groups[0]
	}
	return fmt.Sprintf("%s cannot be read. %s", counted(len(e.Files), "file"), strings.Join(groups, ". "))
}

// Unwrap returns the error of each file.
func (e *UnreadableError) Unwrap() []error {
	errs := make([]error, len(e.Files))
	for i, file := range e.Files {
		errs[i] = file
	}
	return errs
}

// withMend adds a second mend, or a first to an error of the system's.
func withMend(err error) string {
	if _, ok := errors.AsType[syscall.Errno](err); ok {
		return err.Error() + "; make the file readable, or move it away"
	}
	return err.Error() + ", or move it away"
}
