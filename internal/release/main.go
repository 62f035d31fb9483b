// Command release builds the archives of `make dist`. Run it from the module's root:
//
//	release FOLDER linux-amd64 windows-arm64 linux-amd64-cuda …
//
// Its SHA256SUMS also covers the wheels that FOLDER holds already. With -unpacked, it writes only the program and
// its licences, and prints the platform tags of a wheel that carries them.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	unpacked := flag.Bool("unpacked", false, "write a program for a wheel, and no archive")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: release [-unpacked] FOLDER OS-ARCH[-cuda]…")
	}
	if err := release(flag.Arg(0), flag.Args()[1:], *unpacked); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(folder string, targets []string, unpacked bool) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, name := range targets {
		t, err := parseTarget(name)
		if err != nil {
			return err
		}
		write := t.archive
		if unpacked {
			write = t.unpacked
		}
		result, err := write(folder)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Println(result)
	}
	if unpacked {
		return nil
	}
	return writeSums(folder)
}

func writeSums(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "mote") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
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

// build writes mote into a folder, and returns its path.
func (t target) build(folder string) (string, error) {
	program := filepath.Join(folder, "mote")
	if t.os == "windows" {
		program += ".exe"
	}
	_, err := t.goTool("build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", program, "./cmd/mote")
	return program, err
}

// archive writes mote's archive into a folder, and returns its path.
func (t target) archive(folder string) (string, error) {
	scratch, err := os.MkdirTemp("", "mote-release")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // only a temporary folder would stay
	program, err := t.build(scratch)
	if err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", err
	}
	files, err := t.contents(program)
	if err != nil {
		return "", err
	}
	ending, pack := ".tar.gz", packTar
	if t.os == "windows" {
		ending, pack = ".zip", packZip
	}
	name := fmt.Sprintf("mote-%s-%s", strings.Trim(info.Main.Version, "()"), t.name)
	data, err := pack(name, files, commitTime(info))
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, name+ending)
	return path, os.WriteFile(path, data, 0o666)
}
