//go:build !unix

package runtime

import "os"

// isDeleted is false on Windows, which does not delete a file that is open.
func isDeleted(os.FileInfo) bool { return false }
