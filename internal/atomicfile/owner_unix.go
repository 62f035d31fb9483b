//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

func hardLinks(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Nlink) }

// copyOwner gives a file the user and group of another.
func copyOwner(file *os.File, other fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	has, wants := info.Sys().(*syscall.Stat_t), other.Sys().(*syscall.Stat_t)
	if has.Uid == wants.Uid && has.Gid == wants.Gid {
		return nil
	}
	return file.Chown(int(wants.Uid), int(wants.Gid))
}
