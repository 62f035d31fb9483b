//go:build !linux

package heap

func takeHugePages() {}
