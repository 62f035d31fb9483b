package main

import (
	"debug/elf"
	"debug/macho"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// unpacked writes the program and its licences for python/hatch_build.py, and returns the platform tags of their wheel.
func (t target) unpacked(folder string) (string, error) {
	program, err := t.build(folder)
	if err != nil {
		return "", err
	}
	licences, err := t.licences()
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(folder, licencesName), licences, 0o666); err != nil {
		return "", err
	}
	binary, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer binary.Close() //nolint:errcheck // it is only read
	return t.platformTags(binary)
}

// processors holds Python's name for the processor of each platform that has a wheel.
var processors = map[string]string{
	"linux/amd64": "x86_64", "linux/arm64": "aarch64",
	"darwin/amd64": "x86_64", "darwin/arm64": "arm64",
	"windows/amd64": "amd64", "windows/arm64": "arm64",
}

// platformTags says where a binary runs, by what it asks of the system. The tags are those of
// https://packaging.python.org/en/latest/specifications/platform-compatibility-tags.
func (t target) platformTags(binary io.ReaderAt) (string, error) {
	processor, ok := processors[t.os+"/"+t.arch]
	switch {
	case !ok:
		return t.os + "_" + t.arch, nil
	case t.os == "windows":
		return "win_" + processor, nil
	case t.os == "darwin":
		major, err := leastMacOS(binary)
		return fmt.Sprintf("macosx_%d_0_%s", major, processor), err
	case t.cuda:
		minor, err := leastGlibc(binary)
		return fmt.Sprintf("manylinux_2_%d_%s", minor, processor), err
	}
	return fmt.Sprintf("manylinux_2_17_%[1]s.manylinux2014_%[1]s.musllinux_1_1_%[1]s", processor), nil
}

// leastMacOS returns the major version that the linker recorded.
func leastMacOS(binary io.ReaderAt) (uint32, error) {
	const buildVersion = 0x32 // LC_BUILD_VERSION, whose words are the command, its size, the platform and the least version
	file, err := macho.NewFile(binary)
	if err != nil {
		return 0, err
	}
	for _, load := range file.Loads {
		if raw := load.Raw(); file.ByteOrder.Uint32(raw) == buildVersion {
			return file.ByteOrder.Uint32(raw[12:]) >> 16, nil
		}
	}
	return 0, errors.New("the binary names no version of macOS")
}

// leastGlibc returns the minor version of the newest glibc whose symbols the binary uses.
func leastGlibc(binary io.ReaderAt) (int, error) {
	file, err := elf.NewFile(binary)
	if err != nil {
		return 0, err
	}
	libraries, err := file.DynamicVersionNeeds()
	if err != nil {
		return 0, err
	}
	return newestGlibc(libraries), nil
}

func newestGlibc(libraries []elf.DynamicVersionNeed) int {
	newest := 17 // pip knows of none older on arm64
	for _, library := range libraries {
		for _, need := range library.Needs {
			var minor int
			if _, err := fmt.Sscanf(need.Dep, "GLIBC_2.%d", &minor); err == nil {
				newest = max(newest, minor)
			}
		}
	}
	return newest
}
