# Only Go is needed to build, test and run the demo. Lint and the peers need the
# programs below, which are fetched into .tools/ with micromamba unless you name your own.
TOOLS := $(CURDIR)/.tools
LINTERS ?= $(TOOLS)/lint/bin
PYTHON ?= $(TOOLS)/torch/bin/python
GENERATOR := kernels/cpu/internal/simd/gen
DEMO := runs/demo

.PHONY: build demo test test-peers lint generate bench

build:
	CGO_ENABLED=0 go build -o bin/mote ./cmd/mote

demo: build
	bin/mote train --resume --time 3m30s --out $(DEMO)
	bin/mote sample $(DEMO) --n 100 --guidance 2 --out $(DEMO)/digits.png
	@echo "Open $(DEMO)/digits.png to see the digits."
	@(xdg-open $(DEMO)/digits.png || open $(DEMO)/digits.png) >/dev/null 2>&1 &

test:
	go test ./...
	go test -C $(GENERATOR) ./...

# Agreement with diffusers on the benchmarked U-Nets, and on a checkpoint of mote's.
test-peers: build $(PYTHON)
	rm -rf $(TOOLS)/fixtures $(TOOLS)/run
	$(PYTHON) diffusion/testdata/generate.py $(TOOLS)/fixtures bench/models/*.json
	MOTE_FIXTURES=$(TOOLS)/fixtures go test ./diffusion -count=1 -v -run MatchDiffusers
	bin/mote train --steps 200 --out $(TOOLS)/run
	$(PYTHON) diffusion/testdata/generate.py --check $(TOOLS)/run bin/mote

lint: $(LINTERS)/golangci-lint
	$(LINTERS)/golangci-lint run
	cd $(GENERATOR) && $(LINTERS)/golangci-lint run
	go mod tidy -diff
	GOOS=windows go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	$(LINTERS)/ruff check
	$(LINTERS)/ruff format --check
	$(LINTERS)/mypy

generate:
	go generate ./kernels/...

bench: build $(PYTHON)
	$(PYTHON) bench/compare.py bin/mote $(BENCH_FLAGS)

CREATE = $(if $(shell command -v micromamba),micromamba create -y -q -c conda-forge -p,\
	$(error Install micromamba, or set LINTERS and PYTHON as CONTRIBUTING.md says))

$(TOOLS)/lint/bin/golangci-lint:
	$(CREATE) $(TOOLS)/lint golangci-lint=2.12.2 ruff mypy

$(TOOLS)/torch/bin/python:
	$(CREATE) $(TOOLS)/torch python=3.12 'pytorch-cpu>=2.13' diffusers safetensors scipy
