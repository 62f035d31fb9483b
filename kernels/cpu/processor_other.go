//go:build !amd64 && !arm64

package cpu

func pause() {}

func hasMixedCores() bool { return false }
