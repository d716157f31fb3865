package revision

import (
	"bytes"
	"io/fs"
	"path"
	"time"
)

// object is a file or a folder of a commit. It is its own fs.FileInfo.
type object struct {
	*bytes.Reader
	name    string
	mode    fs.FileMode
	entries []fs.DirEntry
}

func (o *object) Stat() (fs.FileInfo, error) { return o, nil }
func (o *object) Close() error               { return nil }
func (o *object) Name() string               { return path.Base(o.name) }
func (o *object) Mode() fs.FileMode          { return o.mode }
func (o *object) ModTime() time.Time         { return time.Time{} }
func (o *object) IsDir() bool                { return o.mode.IsDir() }
func (o *object) Sys() any                   { return nil }

// ReadDir returns every entry, which is all that loading a policy asks for.
func (o *object) ReadDir(int) ([]fs.DirEntry, error) { return o.entries, nil }
