package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

var deferred sync.Once

// deferCollection puts off the first garbage collection until the heap reaches 128 MB or the
// returned function is called. Nearly all that loading a spec allocates stays in use until it ends,
// so the half-dozen collections on the way there would free nothing. It acts once. It does nothing if GOGC
// is set, or if the heap is large already, as the percentage would then allow gigabytes.
func deferCollection() (resume func()) {
	const minimumHeap, percent = 4 << 20, 3200 // The runtime takes the percentage of no less than this heap.
	resume = func() {}
	if os.Getenv("GOGC") == "" && liveHeap() <= minimumHeap {
		deferred.Do(func() {
			usual := debug.SetGCPercent(percent)
			resume = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
			runtime.AddCleanup(new([64]byte), func(resume func()) { resume() }, resume)
		})
	}
	return resume
}

// liveHeap is the number of bytes that the last garbage collection kept.
func liveHeap() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// ballast makes the daemon's heap look larger than it is. Garbage is collected each time that the heap
// doubles, which with a small policy would be every few dozen calls. It counts against the memory limit.
var ballast []byte //nolint:unused // It is there to be counted.

const maxBallast = 16 << 20
