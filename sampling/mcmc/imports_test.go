package mcmc

import (
	"os/exec"
	"strings"
	"testing"
)

func TestNoNetworkOrPictureCodecIsImported(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	for path := range strings.FieldsSeq(string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()))) {
		if path == "net/http" || strings.Contains("/"+path+"/", "/image/") {
			t.Errorf("the package imports %s", path)
		}
	}
}
