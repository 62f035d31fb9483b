//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"gorgonia.org/cu"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cuda/internal/driver"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

// builtWith is the folder of the toolkit that `make gpu` used; the linker sets it.
var builtWith string

// nvrtcCandidates lists where the toolkit, conda and pip put NVRTC. MOTE_NVRTC names one file instead.
func nvrtcCandidates() []string {
	if path := os.Getenv("MOTE_NVRTC"); path != "" {
		return []string{path}
	}
	python, _ := exec.LookPath("python3")
	home, _ := os.UserHomeDir()
	paths := []string{"libnvrtc.so.13", "libnvrtc.so.12"}
	if program, err := os.Executable(); err == nil {
		// A wheel's program is in site-packages/mote/bin, and its environment need not be active.
		found, _ := filepath.Glob(filepath.Join(filepath.Dir(program), "../../nvidia/*/lib/libnvrtc.so.1[23]"))
		paths = append(paths, found...)
	}
	for _, root := range []string{
		os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), os.Getenv("VIRTUAL_ENV"), builtWith,
		"/usr/local/cuda*", "/opt/cuda", filepath.Dir(filepath.Dir(python)), filepath.Join(home, ".local"), "/usr/local",
	} {
		for _, folder := range []string{"lib64", "lib", "lib/python3*/*-packages/nvidia/*/lib"} {
			if filepath.IsAbs(root) { // never a library from the working directory
				found, _ := filepath.Glob(filepath.Join(root, folder, "libnvrtc.so.1[23]"))
				paths = append(paths, found...)
			}
		}
	}
	return paths
}

// compiler makes machine code for one architecture. An older driver would refuse a newer NVRTC's PTX.
type compiler struct {
	*driver.NVRTC
	architecture int
}

func findCompiler(driverMajor, architecture int) (compiler, error) {
	reason := errors.New("NVRTC was not found: install the CUDA toolkit or pip's nvidia-cuda-nvrtc-cu12, or name libnvrtc.so in MOTE_NVRTC")
	for _, path := range nvrtcCandidates() {
		switch n, err := driver.OpenNVRTC(path); {
		case err != nil && filepath.IsAbs(path):
			reason = fmt.Errorf("NVRTC does not load: %w", err)
		case err != nil:
		case n.Major > driverMajor:
			reason = fmt.Errorf("the NVIDIA driver is too old for %s: update it, or install NVRTC %d", path, driverMajor)
		case !slices.Contains(n.Architectures, architecture):
			reason = fmt.Errorf("%s cannot compile for sm_%d: install a newer NVRTC", path, architecture)
		default:
			return compiler{n, architecture}, nil
		}
	}
	return compiler{}, reason
}

func (c compiler) cubin(text string) ([]byte, error) {
	return cached(func() ([]byte, error) {
		cubin, _, err := c.Compile(text, c.architecture)
		return cubin, err
	}, c.Major, c.Minor, c.architecture, text)
}

// load compiles, on all cores, the kernels that the device does not have yet.
func (d *device) load(launches []source.Launch) error {
	var missing []source.Launch
	listed := map[string]bool{}
	for _, l := range launches {
		if _, loaded := d.functions[l.Source]; !loaded && !listed[l.Source] {
			missing, listed[l.Source] = append(missing, l), true
		}
	}
	cubins := make([][]byte, len(missing))
	err := parallel.Try(len(missing), func(i int) (err error) {
		if cubins[i], err = d.compiler.cubin(missing[i].Source); err != nil {
			return fmt.Errorf("cannot compile %s: %w", missing[i].Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.do(func() error {
		for i, l := range missing {
			module, err := cu.LoadData(string(cubins[i]))
			if err != nil {
				return err
			}
			d.modules = append(d.modules, module)
			function, err := module.Function(l.Name)
			if err != nil {
				return err
			}
			if err := driver.AllowShared(function, l.SharedBytes); err != nil {
				return err
			}
			d.functions[l.Source] = function
		}
		return nil
	})
}
