package main

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"encoding/binary"
	"testing"
)

func TestPlatformTags(t *testing.T) {
	// A Mach-O file whose one command says that it needs macOS 12.0.0, and was built for 14.2.0.
	mac, err := binary.Append(nil, binary.LittleEndian, []uint32{
		macho.Magic64, uint32(macho.CpuArm64), 0, uint32(macho.TypeExec), 1, 24, 0, 0,
		0x32, 24, 1, 0x0c0000, 0x0e0200, 0,
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"linux-amd64":   "manylinux_2_17_x86_64.manylinux2014_x86_64.musllinux_1_1_x86_64",
		"linux-arm64":   "manylinux_2_17_aarch64.manylinux2014_aarch64.musllinux_1_1_aarch64",
		"darwin-amd64":  "macosx_12_0_x86_64",
		"darwin-arm64":  "macosx_12_0_arm64",
		"windows-amd64": "win_amd64",
		"windows-arm64": "win_arm64",
	} {
		target, err := parseTarget(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := target.platformTags(bytes.NewReader(mac)); got != want || err != nil {
			t.Errorf("%s has the tags %s (%v), want %s", name, got, err, want)
		}
	}
}

func TestGlibcVersionsCompareAsNumbers(t *testing.T) {
	got := newestGlibc([]elf.DynamicVersionNeed{
		{Name: "libc.so.6", Needs: []elf.DynamicVersionDep{{Dep: "GLIBC_2.4"}, {Dep: "GLIBC_2.34"}, {Dep: "GLIBC_2.2.5"}}},
		{Name: "libm.so.6", Needs: []elf.DynamicVersionDep{{Dep: "GLIBC_2.29"}}},
		{Name: "libgcc_s.so.1", Needs: []elf.DynamicVersionDep{{Dep: "GCC_3.40"}}},
	})
	if got != 34 {
		t.Errorf("the newest glibc is 2.%d, want 2.34", got)
	}
}
