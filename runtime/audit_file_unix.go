//go:build unix

package runtime

import (
	"os"
	"syscall"
)

// isDeleted reports whether an open file has no name left.
func isDeleted(info os.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink == 0 }
