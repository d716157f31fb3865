package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

var deferred sync.Once

// deferCollection puts off the first garbage collection until the heap reaches 128 MB or the
// returned function is called. Nearly all that loading a spec allocates stays in use until it ends,
// so the half-dozen collections on the way there would free nothing. It acts once, and not if GOGC is set.
func deferCollection() (resume func()) {
	const percent = 3200 // of the runtime's 4 MB minimum
	resume = func() {}
	if os.Getenv("GOGC") == "" {
		deferred.Do(func() {
			usual := debug.SetGCPercent(percent)
			resume = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
			runtime.AddCleanup(new([64]byte), func(resume func()) { resume() }, resume)
		})
	}
	return resume
}

// ballast makes the daemon's heap look larger than it is. Garbage is collected each time that the heap
// doubles, which with a small policy would be every few dozen calls. It counts against the memory limit.
var ballast []byte //nolint:unused // It is there to be counted.

const maxBallast = 16 << 20
