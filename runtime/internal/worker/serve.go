package worker

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

const (
	// idleMemory is what a worker may keep of its last job.
	idleMemory = 24 << 20
	// watchInterval is short enough that a job can touch only a few megabytes past its limit.
	watchInterval = 2 * time.Millisecond
)

// Serve returns at once, unless this process was started as a worker of this kind. Then it never returns.
func (k *Kind) Serve() {
	if len(os.Args) != 3 || os.Args[0] != programName || os.Args[1] != k.Name {
		return
	}
	// A signal to the whole process group is for the parent, which may still have calls to finish.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// If the system runs short of memory, Linux is to kill a worker first. Other systems have no such file.
	if file, err := os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0); err == nil {
		_, _ = file.WriteString("1000")
		file.Close()
	}
	replies := os.Stdout
	os.Stdout = os.Stderr
	requests := make(chan Request)
	go k.answer(os.Args[2], requests, replies)
	// The input ends when the parent does, however it dies, so it is read during a job too.
	for input := bufio.NewReader(os.Stdin); ; {
		request, err := readRequest(input)
		if err != nil {
			os.Exit(exitOrphaned)
		}
		requests <- request
	}
}

func (k *Kind) answer(setting string, requests <-chan Request, replies io.Writer) {
	handle, err := k.Start(setting)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailed)
	}
	if heldMemory() > idleMemory {
		debug.FreeOSMemory()
	}
	base := heldMemory()
	debug.SetGCPercent(400) // The memory limit of each job takes over when the heap is large.
	_, err = io.WriteString(replies, "\n"+greeting)
	for err == nil {
		err = writeReply(replies, supervise(handle, <-requests, base))
		if heldMemory()-base > idleMemory {
			debug.FreeOSMemory()
		}
	}
	os.Exit(exitOrphaned)
}

// supervise runs a job, and ends the process if the job passes a limit. The process held base bytes before
// its first job. Memory counts from when it is allocated, which is before it is touched.
func supervise(handle Handler, request Request, base int64) reply {
	// Garbage is collected well before the limit, so that it is not mistaken for what the job holds.
	debug.SetMemoryLimit(base + request.Memory*2/3)
	deadline := cpuTime() + request.Time
	done := make(chan reply)
	go func() {
		output, failure := handle(request)
		done <- reply{output, failure}
	}()
	ticker := time.NewTicker(watchInterval)
	for {
		select {
		case answer := <-done:
			ticker.Stop()
			return answer
		case <-ticker.C:
		}
		if heldMemory()-base > request.Memory {
			os.Exit(exitMemory)
		}
		if cpuTime() > deadline {
			os.Exit(exitTime)
		}
	}
}

// heldMemory returns the bytes that Go's runtime has from the system, stacks included.
func heldMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
