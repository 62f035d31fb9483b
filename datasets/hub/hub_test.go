package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mote/mote/datasets/internal/datatest"
	"github.com/mote/mote/datasets/internal/download"
)

const id, secret = "owner/model", "hf_secret"

var commit, weights = strings.Repeat("c0", 20), strings.Repeat("0123456789", 90_000)

// fakeHub answers as the hub does: it redirects to itself for a small file, and to a store for a large one.
type fakeHub struct {
	files map[string]string
	// intercept, if set, sees each request of either server first, and reports whether it has answered.
	intercept  func(w http.ResponseWriter, r *http.Request) bool
	hub, store *httptest.Server
	folder     string // the model's, in the cache

	lock     sync.Mutex
	requests []request
}

type request struct{ method, path, token, bytes string }

func newFakeHub(t *testing.T, names ...string) *fakeHub {
	h := &fakeHub{files: map[string]string{"config.json": "{}", "empty.txt": ""}}
	for _, name := range names {
		h.files[name] = weights + name
	}
	h.hub, h.store = httptest.NewServer(h), httptest.NewServer(h)
	pause := download.RetryPause
	download.RetryPause = 0
	t.Cleanup(func() {
		h.hub.Close()
		h.store.Close()
		download.RetryPause = pause
	})
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_ENDPOINT", h.hub.URL+"/")
	h.folder = filepath.Join(os.Getenv("HF_HOME"), "hub", "models--owner--model")
	return h
}

func (h *fakeHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.lock.Lock()
	h.requests = append(h.requests, request{r.Method, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Range")})
	h.lock.Unlock()
	if h.intercept != nil && h.intercept(w, r) {
		return
	}
	refuse := func(code string, status int) {
		w.Header().Set("X-Error-Code", code)
		w.WriteHeader(status)
	}
	parts := strings.SplitN(r.URL.Path, "/", 6)
	revision, name := parts[4], parts[5]
	content, ok := h.files[name]
	switch {
	case parts[1]+"/"+parts[2] != id:
		refuse("RepoNotFound", http.StatusUnauthorized)
	case revision != "main" && revision != commit:
		refuse("RevisionNotFound", http.StatusNotFound)
	case parts[3] != "resolve":
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	case !ok:
		w.Header().Set("X-Repo-Commit", commit)
		refuse("EntryNotFound", http.StatusNotFound)
	case len(content) < len(weights):
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
		http.Redirect(w, r, strings.Replace(r.URL.EscapedPath(), "resolve", "small", 1), http.StatusTemporaryRedirect)
	default:
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
		w.Header().Set("X-Linked-Size", fmt.Sprint(len(content)))
		http.Redirect(w, r, h.store.URL+strings.Replace(r.URL.EscapedPath(), "resolve", "large", 1), http.StatusFound)
	}
}

// heard returns the requests whose path holds a text.
func (h *fakeHub) heard(text string) []request {
	h.lock.Lock()
	defer h.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(h.requests), func(r request) bool { return !strings.Contains(r.path, text) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, name string) *Repo { return must(Open(t.Context(), name, Options{})) }

func (h *fakeHub) wantFile(t *testing.T, name string) {
	t.Helper()
	path, err := open(t, id).File(name)
	if content, _ := os.ReadFile(path); err != nil || string(content) != h.files[name] {
		t.Errorf("%s has %d bytes: %v", name, len(content), err)
	}
}

func TestTheCacheHasPythonsLayoutAndNeedsNoNetwork(t *testing.T) {
	h := newFakeHub(t, "unet/a b#.safetensors")
	for name := range h.files {
		h.wantFile(t, name)
	}
	if _, err := open(t, id).File("absent.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	const gitHashOfBraces = "9e26dfeeb6e641a33dae4961196235bdb965b21b"
	if target, err := os.Readlink(filepath.Join(h.folder, "snapshots", commit, "config.json")); err == nil && filepath.ToSlash(target) != "../../blobs/"+gitHashOfBraces {
		t.Errorf("the link is to %s", target)
	}
	if noted := string(must(os.ReadFile(filepath.Join(h.folder, "refs", "main")))); noted != commit {
		t.Errorf("main is %q", noted)
	}
	before := len(h.heard(""))
	for name := range h.files {
		h.wantFile(t, name)
	}
	pinned := must(open(t, id).Pinned())
	must(open(t, pinned).File("config.json"))
	if _, err := open(t, id).File("absent.json"); !errors.Is(err, fs.ErrNotExist) || len(h.heard("")) != before || pinned != id+"@"+commit {
		t.Errorf("got %v and %s, after %v", err, pinned, h.heard("")[before:])
	}
	if len(h.heard("resolve/main")) != 1 {
		t.Errorf("all files but the first should be asked for at its commit: %v", h.heard("resolve/main"))
	}
}

func TestOnlyTheNeededWeightsAreFetched(t *testing.T) {
	const plain, half, shard = "vae/m.safetensors", "vae/m.fp16.safetensors", "vae/m-1.safetensors"
	for name, c := range map[string]struct {
		has, cached []string
		options     Options
		want        string
	}{
		"the half":       {has: []string{plain, half}, want: half},
		"the only one":   {has: []string{plain}, want: plain},
		"the cached one": {has: []string{plain, half}, cached: []string{plain}, want: plain},
		"the plain one":  {has: []string{plain, half}, cached: []string{half}, options: Options{Plain: true}, want: plain},
		"shards":         {has: []string{shard}, want: shard},
		"never a pickle": {},
	} {
		t.Run(name, func(t *testing.T) {
			h := newFakeHub(t, append(c.has, "vae/m.bin")...)
			if c.want == shard {
				h.files["vae/m.safetensors.index.json"] = `{"weight_map": {"a": "m-1.safetensors", "b": "m-1.safetensors"}}`
			}
			for _, name := range c.cached {
				h.wantFile(t, name)
			}
			repo := must(Open(t.Context(), id, c.options))
			got, err := repo.Weights("vae", "m")
			if c.want == "" {
				datatest.WantError(t, err, "pickle", "save_pretrained")
			} else if !slices.Equal(got, []string{repo.path(c.want)}) {
				t.Errorf("got %v, %v", got, err)
			}
			for _, r := range h.heard("/large/")[len(c.cached):] {
				if c.want == "" || !strings.HasSuffix(r.path, c.want) {
					t.Errorf("it fetched %s", r.path)
				}
			}
		})
	}
}

func TestAnInterruptedDownloadResumes(t *testing.T) {
	h := newFakeHub(t, "m.safetensors")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/large/") || ctx.Err() != nil {
			return false
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(h.files["m.safetensors"])))
		must(w.Write([]byte(weights[:5000])))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return true
	}
	repo := must(Open(ctx, id, Options{Progress: func(_ string, done, _ int64) {
		if done == 5000 {
			cancel()
		}
	}}))
	if _, err := repo.File("m.safetensors"); !errors.Is(err, context.Canceled) || repo.Has("m.safetensors") {
		t.Fatal(err)
	}
	h.wantFile(t, "m.safetensors")
	if got := h.heard("/large/"); len(got) != 2 || got[1].bytes != "bytes=5000-" {
		t.Error(got)
	}
}

func TestRemovingACorruptFileFetchesItAgain(t *testing.T) {
	const name = "m.safetensors"
	h := newFakeHub(t, name)
	path := must(open(t, id).File(name))
	must(0, os.Truncate(path, 10))
	must(0, os.Remove(path))
	h.wantFile(t, name)
}

func TestProcessesThatFetchAtOnceDownloadOnce(t *testing.T) {
	h := newFakeHub(t, "m.safetensors")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { h.wantFile(t, "m.safetensors") })
	}
	all.Wait()
	if got := h.heard("/large/"); len(got) != 1 {
		t.Error(got)
	}
}

func TestTheTokenGoesToTheHubAlone(t *testing.T) {
	for _, gated := range []bool{false, true} {
		h := newFakeHub(t, "m.safetensors")
		if gated {
			t.Setenv("HF_TOKEN", secret)
		} else {
			must(0, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte(secret+"\n"), 0o600))
		}
		h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			refuses := gated && r.Header.Get("Authorization") == "" && !strings.Contains(r.URL.Path, "/large/")
			if refuses {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return refuses
		}
		h.wantFile(t, "config.json")
		h.wantFile(t, "m.safetensors")
		for _, r := range h.heard("") {
			direct, asked := strings.Contains(r.path, "/resolve/"), gated && strings.Contains(r.path, "/small/")
			if !asked && direct != (r.token == "Bearer "+secret) {
				t.Error(r)
			}
		}
	}
}

func TestAFailureNamesItsCauseAndKeepsNothing(t *testing.T) {
	answer := func(part string, status int, body string, headers ...string) func(http.ResponseWriter, *http.Request) bool {
		return func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.Contains(r.URL.Path, part) {
				return false
			}
			for pair := range slices.Chunk(headers, 2) {
				w.Header().Set(pair[0], pair[1])
			}
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body)) // The client may hang up.
			return true
		}
	}
	for want, c := range map[string]struct {
		name, file string
		intercept  func(http.ResponseWriter, *http.Request) bool
	}{
		"there is no folder owner/slip": {"owner/slip", "config.json", nil},
		"has no revision v2":            {id + "@v2", "config.json", nil},
		"outside it":                    {id, "../config.json", nil},
		"accept its terms":              {id, "config.json", answer("", 403, "", "X-Error-Code", "GatedRepo")},
		"refused the token":             {id, "config.json", answer("", 401, "")},
		"503":                           {id, "config.json", answer("", 503, "")},
		"does not match its hash":       {id, "config.json", answer("/small/", 200, "[]")},
		"match its hash, and is":        {id, "m.safetensors", answer("/large/", 200, weights)},
		"larger than it should be":      {id, "m.safetensors", answer("/large/", 200, weights+weights)},
		"no commit or no hash":          {id, "config.json", answer("", 200, "<html>")},
		"no hash for config.json":       {id, "config.json", answer("", 200, "{}", "X-Repo-Commit", commit, "ETag", `"../../x"`)},
	} {
		t.Run(want, func(t *testing.T) {
			h := newFakeHub(t, "m.safetensors")
			t.Setenv("HF_TOKEN", secret)
			h.intercept = c.intercept
			_, err := open(t, c.name).File(c.file)
			datatest.WantError(t, err, want)
			blobs, _ := os.ReadDir(filepath.Join(h.folder, "blobs"))
			if len(blobs) > 0 || strings.Contains(err.Error(), secret) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("got %v, and the blobs %v", err, blobs)
			}
		})
	}
}

func TestAFileThatCannotBeFetchedIsNotTakenForAbsent(t *testing.T) {
	h := newFakeHub(t)
	h.hub.Close()
	for _, want := range []string{"cannot be reached", "HF_HUB_OFFLINE"} {
		_, err := open(t, id).File("config.json")
		if datatest.WantError(t, err, want); errors.Is(err, fs.ErrNotExist) {
			t.Error(err)
		}
		t.Setenv("HF_HUB_OFFLINE", "yes")
	}
}

func TestASlipInAPathIsNoID(t *testing.T) {
	newFakeHub(t)
	t.Chdir(t.TempDir())
	must(0, os.MkdirAll("runs/digits", 0o777))
	for _, name := range []string{"runs/digts", "./a/b", "../a", "/a/b", "a", "a/b/c", "a/b/", `C:\a`, "a/model.safetensors", "a/b@..", "a/b c"} {
		_, err := Open(t.Context(), name, Options{})
		datatest.WantError(t, err, "there is no folder "+name)
	}
	if IsID("runs/digits") || !IsID("runs/digts@main") || !IsID("a/b-1.5@refs/pr/2") {
		t.Error("a folder or an id is mistaken")
	}
}
