package imageset

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mote/mote/datasets/internal/download"

	"github.com/mote/mote/datasets/internal/datatest"
)

// publishTiny makes "tiny" the only published set, on loopback mirrors that each
// behave as they are named. It returns their server's address and count of requests.
func publishTiny(t *testing.T, mirrors ...string) (string, *atomic.Int32) {
	t.Helper()
	files := map[string][]byte{trainImages: tinyImages, trainLabels: tinyLabels, testImages: tinyImages, testLabels: idxBytes([]byte{1, 1, 0}, 3)}
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		file := files[path.Base(r.URL.Path)]
		switch path.Dir(r.URL.Path) {
		case "/good", "/both/tiny":
			_, _ = w.Write(datatest.Gzipped(file))
		case "/altered":
			_, _ = w.Write(datatest.Gzipped(append([]byte{1}, file[1:]...)))
		case "/huge":
			_, _ = w.Write(make([]byte, 1<<16))
		case "/halting":
			w.(http.Flusher).Flush()
			fallthrough
		case "/silent":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	known := func(name string) download.File {
		return idx(name, int64(len(files[name])), fmt.Sprintf("%x", sha256.Sum256(files[name])))
	}
	set := publishedSet{name: "tiny", images: known(trainImages), labels: known(trainLabels)}
	set.testImages, set.testLabels = known(testImages), known(testLabels)
	for _, mirror := range mirrors {
		set.mirrors = append(set.mirrors, server.URL+"/"+mirror)
	}
	sets, timeout, pause := publishedSets, download.StallTimeout, download.RetryPause
	download.RetryPause = 0
	t.Cleanup(func() {
		server.Close()
		publishedSets, download.StallTimeout, download.RetryPause = sets, timeout, pause
	})
	publishedSets = map[string]publishedSet{"tiny": set}
	t.Setenv("MOTE_MIRROR", "")
	t.Setenv("MOTE_CACHE", t.TempDir())
	return server.URL, requests
}

func wantTiny(t *testing.T, opts Options) {
	t.Helper()
	if im, err := Load(t.Context(), "TINY", opts); err != nil || !reflect.DeepEqual(*im, tiny) {
		t.Fatalf("got %+v, %v", im, err)
	}
}

func TestDownloadsOnceAndMendsTheCache(t *testing.T) {
	_, requests := publishTiny(t, "missing", "altered", "good")
	var done, total int64
	opts := Options{CacheDir: t.TempDir(), Downloading: func(d, n int64) { done, total = d, n }}
	wantTiny(t, opts)
	wantTiny(t, opts)
	if requests.Load() != 6 || done == 0 || done != total {
		t.Errorf("%d requests, progress %d of %d", requests.Load(), done, total)
	}
	datatest.Save(t, opts.CacheDir, "tiny/"+trainImages, datatest.Gzipped(tinyImages)[:20])
	wantTiny(t, opts)
	wantTiny(t, opts)
	if requests.Load() != 9 {
		t.Errorf("%d requests, want only the corrupt file fetched again", requests.Load())
	}
}

func TestMirrorReplacesTheUsualOnes(t *testing.T) {
	server, _ := publishTiny(t, "missing")
	wantTiny(t, Options{Mirror: server + "/good/", CacheDir: t.TempDir()})
	t.Setenv("MOTE_MIRROR", server+"/both")
	wantTiny(t, Options{})
}

func TestFailedDownloadsNameTheCause(t *testing.T) {
	for mirror, want := range map[string]string{
		"missing": "404", "altered": "checksum", "huge": "larger", "silent": "no answer", "halting": "no answer",
	} {
		t.Run(mirror, func(t *testing.T) {
			publishTiny(t, mirror)
			if want == "no answer" {
				download.StallTimeout = 20 * time.Millisecond
			}
			_, err := Load(t.Context(), "tiny", Options{})
			datatest.WantError(t, err, mirror, want, "MOTE_MIRROR")
			datatest.WantEmpty(t, os.Getenv("MOTE_CACHE"))
		})
	}
}

func TestDownloadStopsWhenCancelled(t *testing.T) {
	publishTiny(t, "altered", "good")
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Load(ctx, "tiny", Options{Downloading: func(_, _ int64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	cancel()
}

func TestUnwritableCache(t *testing.T) {
	publishTiny(t, "good")
	_, err := Load(t.Context(), "tiny", Options{CacheDir: datatest.Save(t, t.TempDir(), "file", nil)})
	datatest.WantError(t, err, "MOTE_CACHE")
}

func TestALocalSetOfTheSameNameWins(t *testing.T) {
	publishTiny(t, "good")
	t.Chdir(t.TempDir())
	datatest.Save(t, "TINY", "metrics.csv", nil)
	wantTiny(t, Options{})
	datatest.Save(t, "TINY", trainImages, idxBytes([]byte{9}, 1, 1, 1))
	if im, err := Load(t.Context(), "TINY", Options{}); err != nil || im.Count != 1 {
		t.Errorf("got %+v, %v", im, err)
	}
}

func TestPublishedTestSplitIsOptional(t *testing.T) {
	server, _ := publishTiny(t, "good")
	wantTiny(t, Options{})
	set, err := Open(t.Context(), "tiny", Options{Mirror: server + "/missing"})
	if err != nil || set.Held != nil || !strings.Contains(set.Notes[0], testLabels) {
		t.Errorf("got %+v, %v", set, err)
	}
	if set, err = Open(t.Context(), "tiny", Options{}); err != nil || !set.Test || summary(set.Held) != "[1 2 3 4 5 6] [1 1 0] []" {
		t.Errorf("got %+v, %v", set, err)
	}
}
