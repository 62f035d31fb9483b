package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version describes this build: the tag or commit that Go recorded, the platform, and any build tags.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "mote"
	}
	text := fmt.Sprintf("mote %s %s/%s %s", info.Main.Version, runtime.GOOS, runtime.GOARCH, info.GoVersion)
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			text += " +" + setting.Value
		}
	}
	return text
}
