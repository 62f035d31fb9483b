package hub

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets/internal/download"
)

// remote is a model on the hub. It needs one kind of address, which mirrors have too: ID/resolve/REVISION/FILE.
type remote struct {
	cache
	ctx          context.Context //nolint:containedctx // the readers of a model's files know nothing of downloads
	id, revision string
	hub          *url.URL
	progress     func(file string, done, total int64)
	found        bool // the hub is known to have this revision
}

func newRemote(ctx context.Context, name string, progress func(string, int64, int64)) (*remote, error) {
	hub, err := endpoint()
	if err != nil {
		return nil, err
	}
	id, revision, _ := strings.Cut(name, "@")
	r := &remote{cache: cache{folder: cacheFolder(id)}, ctx: ctx, id: id, revision: cmp.Or(revision, "main"), hub: hub, progress: progress}
	r.commit = r.commitOf(r.revision)
	r.found = r.commit != "" && exists(r.snapshot())
	return r, nil
}

func (r *remote) address(name string) string {
	address := strings.TrimRight(r.hub.String(), "/") + "/" + r.id + "/resolve/" + url.PathEscape(cmp.Or(r.commit, r.revision))
	for part := range strings.SplitSeq(name, "/") {
		address += "/" + url.PathEscape(part)
	}
	return address
}

func (r *remote) client() *http.Client { return &http.Client{Transport: authorizer{r.hub, token()}} }

// fetch puts a file in the snapshot.
func (r *remote) fetch(name string) error {
	if r.knownAbsent(name) {
		return absentError{r.id, name}
	}
	if isSet("HF_HUB_OFFLINE") || isSet("TRANSFORMERS_OFFLINE") {
		return fmt.Errorf("%s is no folder here, its %s is not in the cache %s, and HF_HUB_OFFLINE forbids a download", r.id, name, r.folder)
	}
	b, err := r.describe(name)
	if err != nil {
		return err
	}
	t := download.Transfer{Client: r.client(), Address: r.address(name), Limit: b.limit, Patience: seconds("HF_HUB_DOWNLOAD_TIMEOUT")}
	if r.progress != nil {
		t.Progress = func(done, total int64) { r.progress(name, done, total) }
	}
	if err := r.store(r.ctx, name, b.hash, t); err != nil {
		return fmt.Errorf("cannot download %s of %s into %s: %w", name, r.id, r.folder, err)
	}
	return nil
}

type blob struct {
	hash  string
	limit int64
}

// describe asks the hub about a file. The first answer fixes the commit, so that all files are of one.
func (r *remote) describe(name string) (blob, error) {
	client := r.client()
	client.CheckRedirect = func(request *http.Request, via []*http.Request) error {
		if request.Response.Header.Get("X-Linked-Etag") != "" || len(via) >= 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	response, err := download.Head(r.ctx, client, r.address(name), seconds("HF_HUB_ETAG_TIMEOUT"))
	if r.ctx.Err() != nil {
		return blob{}, r.ctx.Err()
	}
	if err != nil {
		return blob{}, fmt.Errorf("%s is no folder here, its %s is not in the cache, and %s cannot be reached (%s): check the name and the network",
			r.id, name, r.hub.Host, err.Error())
	}
	commit := header(response, "X-Repo-Commit")
	if isHex(commit, gitHashLength) && r.commit == "" {
		r.commit = commit
		if err := r.noteCommit(r.revision); err != nil {
			return blob{}, fmt.Errorf("%s; set HF_HUB_CACHE to a folder that can hold the download", err.Error())
		}
	}
	r.found = r.found || commit != ""
	if response.StatusCode >= http.StatusBadRequest {
		return blob{}, r.refusal(name, response)
	}
	b := blob{hash: strings.Trim(strings.TrimPrefix(cmp.Or(header(response, "X-Linked-Etag"), response.Header.Get("ETag")), "W/"), `"`)}
	if r.commit == "" || !isHex(b.hash, gitHashLength) && !isHex(b.hash, largeHashLength) {
		return blob{}, fmt.Errorf("%s gave no commit or no hash for %s of %s: check HF_ENDPOINT, and any proxy", r.hub.Host, name, r.id)
	}
	if b.limit, err = strconv.ParseInt(header(response, "X-Linked-Size"), 10, 64); err != nil {
		const largestFile = 500e9 // that the hub takes
		b.limit = largestFile
		if response.StatusCode == http.StatusOK && response.ContentLength >= 0 {
			b.limit = response.ContentLength
		}
	}
	return b, nil
}

// header looks in an answer, and then in the redirects that led to it.
func header(response *http.Response, key string) string {
	if response == nil {
		return ""
	}
	return cmp.Or(response.Header.Get(key), header(response.Request.Response, key))
}

// refusal explains a status of 400 or more.
func (r *remote) refusal(name string, response *http.Response) error {
	code := response.Header.Get("X-Error-Code")
	switch {
	case code == "EntryNotFound":
		r.noteAbsent(name)
		return absentError{r.id, name}
	case code == "RevisionNotFound":
		return fmt.Errorf("%s has no revision %s", r.id, cmp.Or(r.commit, r.revision))
	case code == "GatedRepo":
		return fmt.Errorf("%s is gated: accept its terms on its page at %s, and set HF_TOKEN to a token of that account", r.id, r.hub.Host)
	case code == "" && r.found && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusForbidden):
		return absentError{r.id, name} // A mirror gives no code.
	case code == "" && response.StatusCode == http.StatusUnauthorized && token() != "":
		return fmt.Errorf("%s refused the token (%s): renew it, or set HF_HUB_DISABLE_IMPLICIT_TOKEN=1 if %s is public", r.hub.Host, response.Status, r.id)
	case response.StatusCode != http.StatusNotFound && !refused(response):
		return fmt.Errorf("%s answered %s for %s of %s", r.hub.Host, response.Status, name, r.id)
	}
	return fmt.Errorf("there is no folder %s, and %s has no such model with a %s (%s): check the name, or set HF_TOKEN if the model is private",
		r.id, r.hub.Host, name, response.Status)
}
