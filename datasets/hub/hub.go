// Package hub opens a model by its folder, or by its Hugging Face id.
//
// The files of an id are fetched as they are asked for, resumed, checked against their hashes, and kept in
// huggingface_hub's cache, which Python shares. A file that is there costs no request. So an id stays at the commit
// at which it was first fetched, by either program, unless it is given as id@revision.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Options configures [Open]. All else comes from huggingface_hub's environment variables.
type Options struct {
	// Progress hears of each piece of a download. The total is -1 if the server does not tell it.
	Progress func(file string, done, total int64)
	// Plain makes [Repo.Weights] take a variant only if the model has nothing else, so that the choice never changes.
	Plain bool
}

// Repo is a model's files. It is for one goroutine, and for as long as its context lasts.
type Repo struct {
	// Name is what was opened.
	Name string
	// Dir is the folder, or the snapshot in the cache. That is "" until the hub has first answered for an id.
	Dir string

	options Options
	remote  *remote // nil for a folder
}

var idPattern = sync.OnceValue(func() *regexp.Regexp {
	const word = `\w([\w.-]*\w)?`
	return regexp.MustCompile(`^` + word + `/` + word + `(@` + word + `(/` + word + `)*)?$`)
})

// IsID reports whether [Open] takes a name for an id: owner/model, with any @revision. A name that is on the disk is
// a path. So is one that looks like a slip in a path, since it starts with a folder that is here or ends as a file does.
func IsID(name string) bool {
	if exists(name) || !idPattern().MatchString(name) || strings.Contains(name, "..") || strings.Contains(name, "--") {
		return false
	}
	if strings.Contains(name, "@") || exists(cacheFolder(name)) {
		return true
	}
	return !exists(path.Dir(name)) && !slices.Contains([]string{".safetensors", ".ckpt", ".bin", ".pt", ".json"}, path.Ext(name))
}

// Open returns a folder or an id. It makes no request.
func Open(ctx context.Context, name string, o Options) (*Repo, error) {
	r := &Repo{Name: name, options: o}
	if IsID(name) {
		var err error
		if r.remote, err = newRemote(ctx, name, o.Progress); err != nil {
			return nil, err
		}
		r.Dir = r.remote.snapshot()
		return r, nil
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && idPattern().MatchString(name) && exists(path.Dir(name)):
		return nil, fmt.Errorf("there is no folder %s: check the path, or write %[1]s@main if it is a Hugging Face id", name)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no folder %s: give a model's folder, or a Hugging Face id such as owner/model", name)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file: give the model's folder", name)
	}
	r.Dir = name
	return r, nil
}

// Pinned returns a name that opens the same files from any folder and at any time: an absolute path, or id@commit.
func (r *Repo) Pinned() (string, error) {
	if r.remote == nil {
		return filepath.Abs(r.Dir)
	}
	return r.remote.id + "@" + cmp.Or(r.remote.commit, r.remote.revision), nil
}

// Has reports whether a file is on the disk. Names have forward slashes.
func (r *Repo) Has(name string) bool { return r.Dir != "" && exists(r.path(name)) }

// File returns the path of a file, which it fetches if need be. The error for one that the model lacks is [fs.ErrNotExist].
func (r *Repo) File(name string) (string, error) {
	name = path.Clean(name)
	if !fs.ValidPath(name) || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s names the file %.80q, which is outside it", r.Name, name)
	}
	if r.Has(name) {
		return r.path(name), nil
	}
	if r.remote == nil {
		return "", absentError{r.Name, name}
	}
	err := r.remote.fetch(name)
	r.Dir = r.remote.snapshot()
	if err != nil {
		return "", err
	}
	return r.path(name), nil
}

func (r *Repo) path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

type absentError struct{ model, file string }

func (e absentError) Error() string { return fmt.Sprintf("%s has no %s", e.model, e.file) }
func (absentError) Unwrap() error   { return fs.ErrNotExist }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
