package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// Claim reserves the first free name among path and its numbered kin: samples.png,
// samples-2.png and so on. It creates the name as an empty file, which only one of
// several processes can do. The caller then replaces that file, and defers release,
// which removes the file if it is still empty.
func Claim(path string) (claimed string, release func(), err error) {
	ending := filepath.Ext(path)
	claimed = path
	for i := 2; ; i++ {
		file, err := createNew(claimed, 0o666)
		if err == nil {
			_ = file.Close() // nothing was written
			return claimed, func() { Remove(claimed) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", nil, failure(claimed, err)
		}
		claimed = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, ending), i, ending)
	}
}
