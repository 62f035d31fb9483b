package launch

import (
	"fmt"
	"os"
	"strings"
)

// process is a process as Linux's /proc shows it. Elsewhere, and for another user's, all is zero.
type process int

// family returns its parent, and the leader of its session.
func (p process) family() (parent, leader process) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
	afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	_, _ = fmt.Sscan(afterName, new(string), &parent, new(int), &leader)
	return parent, leader
}

// job returns the one that its variables name.
func (p process) job() Job {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p))
	return named(func(name string) string {
		_, rest, _ := strings.Cut("\x00"+string(environment), "\x00"+name+"=")
		value, _, _ := strings.Cut(rest, "\x00")
		return value
	})
}
