package runtime

import "github.com/skrun/skrun/runtime/internal/worker"

// SetWorkerMemory bounds the bytes that this process's workers hold together. Workers are copies of the running
// program that run jq programs and read PDFs, for all of its catalogs. Jobs wait for room, and none is given
// more than the bound. Until it is called the bound is 384 MiB, and a job that may take more runs alone.
func SetWorkerMemory(bytes int64) { worker.SetMemory(bytes) }
