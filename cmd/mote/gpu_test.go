//go:build gpu

package main

import (
	"cmp"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// `make test-gpu` puts a stand-in for the driver on the loader's path.
func TestGPUScripts(t *testing.T) {
	scripts := scriptsIn("testdata/gpu")
	setUp := scripts.Setup
	scripts.Setup = func(env *testscript.Env) error {
		for _, name := range []string{"LD_LIBRARY_PATH", "MOTE_NVRTC", "MOTE_CACHE"} {
			env.Setenv(name, os.Getenv(name))
		}
		const fourImagesOf4By4 = "\x00\x00\x08\x03\x00\x00\x00\x04\x00\x00\x00\x04\x00\x00\x00\x04"
		return cmp.Or(setUp(env), os.WriteFile(env.WorkDir+"/images", append([]byte(fourImagesOf4By4), tinyModel[:64]...), 0o666))
	}
	testscript.Run(t, scripts)
}
