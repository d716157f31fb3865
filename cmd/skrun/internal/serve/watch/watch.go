// Package watch notices changes to files by looking at them. Unlike the kernel's notifications, that
// follows each path afresh, so it sees an editor's rename and the swap of any link along the way, on
// any file system.
package watch

import (
	"io/fs"
	"maps"
	"os"
	"time"
)

// Snapshot is how some paths looked. A path that could not be seen has a nil entry.
type Snapshot map[string]fs.FileInfo

// Again looks at the same paths now.
func (s Snapshot) Again() Snapshot {
	now := make(Snapshot, len(s))
	for path := range s {
		now[path], _ = os.Stat(path)
	}
	return now
}

// Equal reports whether nothing differs.
func (s Snapshot) Equal(other Snapshot) bool {
	return maps.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
	})
}

// During runs read, and returns how the paths that it reports looked before it read them. So a change
// that is made meanwhile is not missed.
func (s Snapshot) During(read func() (paths []string)) Snapshot {
	before, start, seen := s.Again(), time.Now(), Snapshot{}
	for _, path := range read() {
		info, known := before[path]
		if !known {
			if info, _ = os.Stat(path); info != nil && info.ModTime().After(start) {
				info = nil
			}
		}
		seen[path] = info
	}
	return seen
}
