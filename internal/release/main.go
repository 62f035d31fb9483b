// Command release builds the archives of `make dist`. Run it from the module's root:
//
//	release FOLDER linux-amd64 windows-arm64 linux-amd64-cuda …
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: release FOLDER OS-ARCH[-cuda]…")
	}
	if err := release(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(folder string, targets []string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, name := range targets {
		t, err := parseTarget(name)
		if err != nil {
			return err
		}
		file, archive, err := t.archive()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(folder, file), archive, 0o666); err != nil {
			return err
		}
		log.Printf("%s, %.1f MB", filepath.Join(folder, file), float64(len(archive))/1e6)
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), file)
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

type target struct {
	name, os, arch string
	cuda           bool
}

func parseTarget(name string) (target, error) {
	platform, cuda := strings.CutSuffix(name, "-cuda")
	system, arch, ok := strings.Cut(platform, "-")
	if !ok {
		return target{}, fmt.Errorf("%q is not a target such as linux-amd64", name)
	}
	return target{name, system, arch, cuda}, nil
}

// goTool runs a verb of go as for this target, and returns what it printed.
func (t target) goTool(verb string, args ...string) (string, error) {
	cgo, tags := "0", ""
	if t.cuda {
		cgo, tags = "1", "gpu"
	}
	command := exec.Command("go", append([]string{verb, "-tags=" + tags}, args...)...)
	command.Env, command.Stderr = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED="+cgo), os.Stderr
	output, err := command.Output()
	return strings.TrimSpace(string(output)), err
}

// archive builds mote, and returns the name and the bytes of its archive.
func (t target) archive() (name string, data []byte, err error) {
	scratch, err := os.MkdirTemp("", "mote-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // only a temporary folder would stay
	program, ending, pack := "mote", ".tar.gz", packTar
	if t.os == "windows" {
		program, ending, pack = "mote.exe", ".zip", packZip
	}
	built := filepath.Join(scratch, program)
	if _, err := t.goTool("build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", built, "./cmd/mote"); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(built)
	if err != nil {
		return "", nil, err
	}
	files, err := t.contents(built)
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("mote-%s-%s", strings.Trim(info.Main.Version, "()"), t.name)
	data, err = pack(name, files, commitTime(info))
	return name + ending, data, err
}
