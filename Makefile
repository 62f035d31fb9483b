# Only Go is needed to build, test and run the demo. Lint and the peers need the
# programs below, which are fetched into .tools/ with micromamba unless you name your own.
TOOLS := $(CURDIR)/.tools
LINTERS ?= $(TOOLS)/lint/bin
PYTHON ?= $(TOOLS)/torch/bin/python
STATS_PYTHON ?= $(TOOLS)/stats/bin/python
PACKAGE_TOOLS ?= $(TOOLS)/python/bin
OLDEST_PYTHON ?= $(TOOLS)/oldest-python/bin/python
GENERATOR := kernels/cpu/internal/simd/gen
DEMO := runs/digits
# For code whose speed does not matter: optimising is much of the time of a first build.
QUICKLY := -gcflags="all=-N -l"

# The GPU targets use an installed CUDA toolkit, or else fetch its headers and NVRTC.
CUDA_HOME ?= $(patsubst %/include/cuda.h,%,$(firstword $(wildcard /usr/local/cuda/include/cuda.h /opt/cuda/include/cuda.h) \
	$(TOOLS)/cuda/targets/x86_64-linux/include/cuda.h))
CUDA_HEADER := $(CUDA_HOME)/include/cuda.h
LAZY := $(CURDIR)/kernels/cuda/internal/driver/lazy
cgo = CGO_ENABLED=1 CGO_CFLAGS="-O2 -Wno-deprecated-declarations -I$(LAZY) -I$(CUDA_HOME)/include $1" CGO_LDFLAGS="-L$(LAZY) $2"
CGO := $(call cgo)
STAND_IN := $(TOOLS)/stand-in
ON_STAND_IN := LD_LIBRARY_PATH=$(STAND_IN) MOTE_NVRTC=$(STAND_IN)/libnvrtc.so.12 MOTE_CACHE=$(STAND_IN)/cache
REAL_NVRTC = $(firstword $(wildcard $(CUDA_HOME)/lib*/libnvrtc.so.1[23]))
STAND_IN_SOURCE := $(CURDIR)/kernels/cuda/testdata/standin

# Open MPI is that of the mpicc on the path, as a cluster's modules set it, or else that of pkg-config.
MPICC ?= mpicc
MPI_CFLAGS = $(shell $(MPICC) --showme:compile 2>/dev/null || pkg-config --cflags ompi-c 2>/dev/null)
MPI_LIBS = $(shell $(MPICC) --showme:link 2>/dev/null || pkg-config --libs ompi-c 2>/dev/null)
CGO_MPI = PKG_CONFIG=true $(call cgo,$(MPI_CFLAGS),$(MPI_LIBS))
WITH_GPU := $(filter gpu,$(MAKECMDGOALS))
WITH_MPI := $(filter mpi,$(MAKECMDGOALS))

# The CUDA build needs cgo, so only x86-64 Linux makes it.
DIST_TARGETS ?= $(foreach os,linux darwin windows,$(os)-amd64 $(os)-arm64) \
	$(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),linux-amd64-cuda)

.PHONY: build demo test test-race test-arm test-peers test-posteriors lint generate bench gpu mpi tagged open-mpi test-gpu test-gpu-all test-mpi gpu-bundle dist wheels cuda-program test-release test-python

build:
	CGO_ENABLED=0 go build -o bin/mote ./cmd/mote

demo: build
	bin/mote train --resume --objective flow --time 1m45s --out $(DEMO)
	bin/mote sample $(DEMO) --n 100 --out $(DEMO)/digits.png
	@echo "Open $(DEMO)/digits.png to see the digits."
	@$(if $(filter Darwin,$(shell uname)),open,xdg-open) $(DEMO)/digits.png >/dev/null 2>&1 &

test:
	go test ./...
	go test -C $(GENERATOR) $(QUICKLY) ./...

# Every package that starts goroutines, by itself or through a group, internal/parallel or internal/fakeranks.
STARTS_GOROUTINE := ^[[:space:]]*go [a-z]|\.Go\(|AfterFunc\(|(parallel|fakeranks)\.[A-Z]
CONCURRENT = $(sort $(dir $(shell grep -lE '$(STARTS_GOROUTINE)' $(addsuffix /*.go,$(shell go list -f '{{.Dir}}' ./...)))))
SLOW_UNDER_RACE = $(shell sed -n 's/^[A-Z].*/^&$$/p' .ci/slow-under-race.txt | paste -sd '|' -)
# One set of cgo flags serves both builds, since another would compile nearly everything again.
RACE_TEST = $(CGO_MPI) GORACE=atexit_sleep_ms=0 go test -race -short -vet=off -skip '$(SLOW_UNDER_RACE)'

test-race: $(STAND_IN)/libnvrtc.so.12
	$(RACE_TEST) -tags "$(if $(MPI_LIBS),mpi)" $(CONCURRENT)
	$(ON_STAND_IN) $(RACE_TEST) -tags gpu ./kernels/cuda -run 'Copies|CorruptCache|AShift|ShareRows|PinnedAnd'

# The arm64 code, on an emulated Armv8.0 core. That is slow, so the kernels' table runs once, on NEON.
ARM_TEST = $(if $(shell command -v qemu-aarch64),GOOS=linux GOARCH=arm64 CGO_ENABLED=0 go test -vet=off -exec 'qemu-aarch64 -cpu cortex-a53',\
	$(error make test-arm needs qemu-aarch64: install qemu-user. On an arm64 machine, run make test instead))

test-arm:
	$(ARM_TEST) ./kernels/cpu ./diffusion -skip 'Conformance/plain_Go|Conformance/NEON/^[17]$$' \
		-run 'Conformance|RandomShapes|EveryTail|(Gradients|Samples)MatchDiffusers'
	$(ARM_TEST) ./kernels/cpu -run 'TestLanes$$/NEON/^(1?[0-9]|2[0-8])$$'
	$(ARM_TEST) ./kernels/cpu/internal/jit
	$(ARM_TEST) ./kernels/cpu ./ssm/hmm ./ssm/kalman ./ssm/particle ./sampling/mcmc \
		-run 'NestedGuards|ArePhilox|AgainstHmmlearn|AgainstStatsmodels|ATrackerIsTheFilter|DependOnlyOnTheSeedAndTheChain'

# Simulation-based calibration, and with MOTE_DATA the reference posteriors of posteriordb.
test-posteriors:
	go test ./sampling/posterior -count=1 -v -run 'Calibration|ReferencePosteriors' -long

# Agreement with diffusers on the benchmarked networks, on Stable Diffusion at its true shapes, and on a checkpoint of mote's.
# diffusers needs 15 GB of memory for xl.
FAMILIES ?= sd15 sd21 turbo inpainting lcm distilled xl

test-peers: build $(PYTHON)
	rm -rf $(TOOLS)/fixtures $(TOOLS)/run
	$(PYTHON) diffusion/testdata/generate.py $(TOOLS)/fixtures $(filter-out bench/models/dit-%,$(wildcard bench/models/*.json))
	MOTE_FIXTURES=$(TOOLS)/fixtures go test ./diffusion -count=1 -v -run MatchDiffusers
	$(PYTHON) nn/testdata/generate.py $(TOOLS)/fixtures/dit bench/models/dit-*.json
	MOTE_DIT_FIXTURES=$(TOOLS)/fixtures/dit go test ./nn -count=1 -v -run MatchesDiffusers
	$(PYTHON) diffusion/text/testdata/generate.py $(TOOLS)/fixtures/text --full $(CLIP_MERGES)
	MOTE_TEXT_FIXTURES=$(TOOLS)/fixtures/text go test ./diffusion/text -count=1 -v -run MatchTransformers
	for family in $(FAMILIES); do \
		rm -rf $(TOOLS)/pipelines && $(PYTHON) diffusion/latent/testdata/generate.py $(TOOLS)/pipelines $$family && \
		MOTE_PIPELINES=$(TOOLS)/pipelines go test ./diffusion/latent -count=1 -v -run MatchDiffusers || exit; \
	done
	rm -rf $(TOOLS)/pipelines
	bin/mote train --steps 200 --out $(TOOLS)/run
	$(PYTHON) diffusion/testdata/generate.py --check $(TOOLS)/run bin/mote

# Many of these scripts have one name, so mypy takes a folder at a time.
FIXTURE_SCRIPTS = $(sort $(dir $(shell git ls-files '*/testdata/*.py')))

lint: $(LINTERS)/golangci-lint $(PACKAGE_TOOLS)/hatchling $(CUDA_HEADER) open-mpi
	$(LINTERS)/golangci-lint run
	$(CGO_MPI) $(LINTERS)/golangci-lint run --build-tags gpu,mpi ./cmd/... ./kernels/cuda/... ./ranks/...
	cd $(GENERATOR) && $(LINTERS)/golangci-lint run
	go mod tidy -diff
	GOOS=windows go vet $(QUICKLY) ./...
	GOOS=darwin GOARCH=arm64 go vet $(QUICKLY) ./...
	$(LINTERS)/ruff check
	$(LINTERS)/ruff format --check
	$(LINTERS)/mypy
	for folder in $(FIXTURE_SCRIPTS); do $(LINTERS)/mypy $$folder || exit; done
	$(PACKAGE_TOOLS)/mypy python/mote python/*.py

# `make gpu mpi` is one build with both.
gpu mpi: tagged
	@:

tagged: $(if $(WITH_GPU),$(CUDA_HEADER)) $(if $(WITH_MPI),open-mpi)
	$(if $(WITH_MPI),$(CGO_MPI),$(CGO)) go build -tags "$(strip $(WITH_GPU) $(WITH_MPI))" \
		-ldflags "-X $(shell go list -m)/kernels/cuda.builtWith=$(CUDA_HOME)" -o bin/mote ./cmd/mote

open-mpi:
	@$(if $(findstring -lmpi,$(MPI_LIBS)),:,$(error Open MPI is missing: install libopenmpi-dev and openmpi-bin, load its module, or set MPICC to its mpicc))

test-mpi: open-mpi
	$(CGO_MPI) go test -tags mpi -run 'TestRanks|TestScripts/launchers' ./cmd/mote

GPU_TEST = $(CGO_MPI) $(ON_STAND_IN) MOTE_REAL_NVRTC=$(REAL_NVRTC) go test -tags "gpu $(if $(MPI_LIBS),mpi)" $(GPU_TEST_FLAGS)

test-gpu: $(STAND_IN)/libnvrtc.so.12
	$(GPU_TEST) -short -run '^TestGPU' ./cmd/mote
	$(GPU_TEST) -timeout 20m ./kernels/cuda

# Every case on every card in every precision, with layers of real sizes.
test-gpu-all: $(STAND_IN)/libnvrtc.so.12
	$(GPU_TEST) -timeout 4h ./kernels/cuda -all
	$(GPU_TEST) -timeout 1h -skip 'TestRanks|TestRareClasses' ./cmd/mote

# The stand-in rounds each operation as the PTX says, so g++ may fuse none.
STAND_IN_CXX = g++ -std=c++17 -O2 -march=native -fvect-cost-model=dynamic -ffp-contract=off -fno-math-errno -fno-trapping-math \
	-fno-strict-aliasing -fno-semantic-interposition -fPIC -Wall -I$(CUDA_HOME)/include

$(STAND_IN)/%.o: $(STAND_IN_SOURCE)/%.cpp $(wildcard $(STAND_IN_SOURCE)/*.h) | $(CUDA_HEADER)
	@mkdir -p $(STAND_IN)
	$(STAND_IN_CXX) -c $< -o $@

$(STAND_IN)/libcuda.so.1: $(patsubst %,$(STAND_IN)/%.o,driver machine ptx arithmetic memory synchronisation tensor)
	g++ -shared -Wl,-soname,libcuda.so.1,-Bsymbolic $^ -o $@

$(STAND_IN)/libnvrtc.so.12: $(STAND_IN_SOURCE)/nvrtc.cpp | $(STAND_IN)/libcuda.so.1
	$(STAND_IN_CXX) -shared -DREAL_NVRTC='"$(REAL_NVRTC)"' $< -ldl -o $@

gpu-bundle: $(CUDA_HEADER) $(PYTHON)
	rm -rf bin/gpu-bundle
	$(CGO) go build -tags gpu -trimpath -ldflags "-s -w" -o bin/gpu-bundle/mote ./cmd/mote
	$(PYTHON) bench/gpu/pack.py bin/gpu-bundle

dist: $(if $(filter %-cuda,$(DIST_TARGETS)),$(CUDA_HEADER))
	rm -rf bin/dist
	$(MAKE) wheels
	$(CGO) go run ./internal/release bin/dist $(DIST_TARGETS)

wheels: $(PACKAGE_TOOLS)/hatchling
	MOTE_TARGET= $< build -t sdist -d bin/dist
	for target in $(DIST_TARGETS); do MOTE_TARGET=$$target $< build -t wheel -d bin/dist || exit; done

# For python/hatch_build.py.
cuda-program: $(CUDA_HEADER)
	$(CGO) go run ./internal/release -unpacked "$(FOLDER)" $(TARGET)

test-release:
	internal/release/check.sh

test-python: $(PACKAGE_TOOLS)/hatchling $(OLDEST_PYTHON)
	internal/release/check_python.sh $(PACKAGE_TOOLS) $(OLDEST_PYTHON)

generate: $(PACKAGE_TOOLS)/hatchling
	go generate ./kernels/...
	$(MAKE) build
	MOTE_BINARY=bin/mote $(PACKAGE_TOOLS)/python python/generate.py

COMPARE = $(STATS_PYTHON) bench/compare.py bin/mote --torch $(PYTHON) $(BENCH_FLAGS)

bench: build $(PYTHON) $(STATS_PYTHON)
	@$(COMPARE)

# One suite: unet, latent, series, montecarlo, mcmc, nuts, stan or commands.
bench-%: build $(PYTHON) $(STATS_PYTHON)
	@$(COMPARE) --suite $*

CREATE = $(if $(shell command -v micromamba),micromamba create -y -q -c conda-forge -p,\
	$(error Install micromamba, or name your own tools as CONTRIBUTING.md says))

$(TOOLS)/lint/bin/golangci-lint:
	$(CREATE) $(TOOLS)/lint golangci-lint=2.12.2 ruff mypy

$(TOOLS)/python/bin/python:
	$(CREATE) $(TOOLS)/python python=3.12 pip
	$@ -m pip install -q uv

$(TOOLS)/python/bin/hatchling: pyproject.toml | $(TOOLS)/python/bin/python
	$| -m uv pip install -q -r pyproject.toml --extra test --group dev
	touch $@

$(TOOLS)/oldest-python/bin/python:
	$(CREATE) $(TOOLS)/oldest-python python=3.10

$(TOOLS)/cuda/targets/x86_64-linux/include/cuda.h:
	$(if $(shell command -v micromamba),,$(error Install the CUDA toolkit 12 or 13 and set CUDA_HOME, or install micromamba))
	$(CREATE) $(TOOLS)/cuda cuda-version=12.9 cuda-cudart-dev cuda-driver-dev cuda-nvrtc-dev

$(TOOLS)/torch/bin/python:
	$(CREATE) $(TOOLS)/torch python=3.12 'pytorch-cpu>=2.13' diffusers safetensors pillow scipy pip
	$@ -m pip install -q onnx onnxruntime openvino transformers sentencepiece peft

$(TOOLS)/stats/bin/python:
	$(CREATE) $(TOOLS)/stats python=3.12 'jaxlib=*=cpu*' jax numba hmmlearn statsmodels numpyro arviz matplotlib-base cmdstan=2.39 pip
	$@ -m pip install -q pymc nutpie stanli orjson statsforecast filterpy
