package latent

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mote/mote/datasets/hub"
)

func TestAnIDFetchesOnlyWhatIsNeeded(t *testing.T) {
	var lock sync.Mutex
	var asked []string
	take := func() []string {
		lock.Lock()
		defer lock.Unlock()
		defer func() { asked = nil }()
		return asked
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.SplitN(r.URL.Path, "/", 6)[5] // after /OWNER/MODEL/resolve/REVISION/
		lock.Lock()
		asked = append(asked, name)
		lock.Unlock()
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		data, err := os.ReadFile(filepath.Join("testdata/xl", name))
		if err != nil {
			w.Header().Set("X-Error-Code", "EntryNotFound")
			w.WriteHeader(http.StatusNotFound)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "", "TRANSFORMERS_OFFLINE": "", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
	} {
		t.Setenv(name, value)
	}
	// Python may have fetched a config that some pipelines have at their root.
	must(must(hub.Open(t.Context(), "owner/xl", hub.Options{})).File(indexFile))
	check(t, os.WriteFile(filepath.Join(must(hub.Open(t.Context(), "owner/xl", hub.Options{})).Dir, "config.json"), []byte("{}"), 0o666))
	device, isLarge := newDevice(t), func(name string) bool {
		return strings.HasPrefix(name, "unet/diffusion") || strings.Contains(name, "/model.")
	}

	p := open(t, "owner/xl")
	if files := take(); slices.ContainsFunc(files, isLarge) {
		t.Errorf("before the options are checked it asked for %v", files)
	}
	got := must(p.Sample(t.Context(), device, quickly()))
	if files := slices.Compact(take()); len(files) != 3 || slices.ContainsFunc(files, func(name string) bool { return !strings.Contains(name, ".fp16.") }) {
		t.Errorf("for the U-Net and two encoders it asked for %v", files)
	}
	must(open(t, "owner/xl").Sample(t.Context(), device, quickly()))
	if files := take(); len(files) > 0 {
		t.Errorf("with all in the cache it asked for %v", files)
	}
	if !got.Eq(must(open(t, "testdata/xl").Sample(t.Context(), device, quickly()))) {
		t.Error("the folder draws another picture")
	}
}
