package hub

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These read the environment as huggingface_hub does.

func expand(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok {
		home, _ := os.UserHomeDir() // Without one, the cache is under the working folder.
		path = filepath.Join(home, rest)
	}
	return os.ExpandEnv(path)
}

func home() string {
	return expand(cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface")))
}

// cacheFolder returns the folder of an id in the cache.
func cacheFolder(id string) string {
	root := expand(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home(), "hub")))
	return filepath.Join(root, "models--"+strings.ReplaceAll(id, "/", "--"))
}

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// seconds is 0 for a variable that holds no count.
func seconds(variable string) time.Duration {
	n, _ := strconv.ParseInt(os.Getenv(variable), 10, 32)
	return time.Duration(n) * time.Second
}

func endpoint() (*url.URL, error) {
	address, err := url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("HF_ENDPOINT must be an address, such as https://huggingface.co")
	}
	return address, nil
}

func token() string {
	if isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return ""
	}
	if token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))); token != "" {
		return token
	}
	saved, _ := os.ReadFile(expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home(), "token")))) // Most models need none.
	return strings.TrimSpace(string(saved))
}
