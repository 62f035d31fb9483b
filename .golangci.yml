version: "2"
linters:
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [(hash.Hash).Write, (hash.Hash32).Write]
  exclusions:
    rules:
      - { path: kernels/cuda/internal/driver/, text: dupSubExpr } # it sees the code that cgo generates
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mote/mote]
