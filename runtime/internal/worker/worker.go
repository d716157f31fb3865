// Package worker runs jobs whose cost cannot be foreseen in processes that can be killed.
//
// A worker is the running program started again. The package that owns a Kind calls Serve from an init
// function, which takes a worker over before main or a test starts, so a program needs no set-up. A worker
// runs one job at a time, has none of its parent's secrets, and ends when its parent does.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/skrun/skrun/runtime/tool"
)

// A Kind is one sort of work. Its workers do nothing else.
type Kind struct {
	Name string
	// Overhead is what a worker of this kind holds besides a job's memory, in bytes.
	Overhead int64
	// Setting runs in the parent, and gives the text that Start gets. It may be nil.
	Setting func() string
	// Start runs once in each worker. Its time is counted against no job.
	Start func(setting string) (Handler, error)
	// StartMemory runs in the parent, and returns the most bytes that a worker would now hold during Start.
	// It may be nil if that is no more than any job gets.
	StartMemory func() int64
}

// A Handler does a job inside a worker. It must have no effect but its result, as a job may be run twice.
type Handler func(Request) ([]byte, *tool.Error)

// A Request is what a worker is told of a job.
type Request struct {
	// Task says what to do with Input. One caller's different tasks take turns.
	Task  string
	Input []byte
	// MaxOutput is the most bytes that the handler may return.
	MaxOutput int
	// Memory is the most bytes that the job may hold, and Time the most CPU time that it may use.
	Memory int64
	Time   time.Duration
}

// A Job is a request, and whom it is for.
type Job struct {
	Request
	// Name is the subject of the job's error messages.
	Name string
	// Caller decides whose turn it is. The worker is not told of it.
	Caller tool.Caller
}

// stallFactor bounds a job's time on the clock, as a multiple of its CPU time. It ends the wait for a
// worker that has been suspended, and so cannot stop itself.
const stallFactor = 60

var (
	errTime   = errors.New("out of time")
	errMemory = errors.New("out of memory")
)

// Run waits for the caller's turn and does the job in a worker. If ctx ends first, the worker is killed.
func (k *Kind) Run(ctx context.Context, job Job) ([]byte, *tool.Error) {
	return shared.run(ctx, k, job)
}

func (p *pool) run(ctx context.Context, kind *Kind, job Job) ([]byte, *tool.Error) {
	bound := p.bound()
	job.Memory = max(0, min(job.Memory, bound-kind.Overhead))
	if job.Memory <= int64(len(job.Input)) {
		return nil, job.failure(errMemory)
	}
	turn := newTurn(kind, job)
	if turn.startMemory > bound {
		const format = "%s needs %d MiB to set itself up, and --max-memory leaves workers %d MiB"
		return nil, tool.Errorf(tool.TooLarge, format, job.Name, turn.startMemory>>20, bound>>20)
	}
	if !p.await(ctx, turn) {
		return nil, tool.Errorf(tool.Timeout, "the call ended while %s was waiting for its turn", job.Name)
	}
	// Starting a worker can outlast the call. It is left to finish, or short calls would never get one.
	type outcome struct {
		reply reply
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		reply, err := p.do(ctx, turn, job.Request)
		p.release(turn)
		done <- outcome{reply, err}
	}()
	select {
	case <-ctx.Done():
		if turn.starting.Load() {
			const format = "the call ended while the worker for %s was starting; try again, or raise the timeout"
			return nil, tool.Errorf(tool.Timeout, format, job.Name)
		}
		return nil, job.failure(ctx.Err())
	case result := <-done:
		if result.err != nil {
			return nil, job.failure(result.err)
		}
		return result.reply.output, result.reply.failure
	}
}

// do runs a request in the turn's worker, or in a new one. It leaves a worker in the turn only if that is sound.
func (p *pool) do(ctx context.Context, t *turn, request Request) (reply, error) {
	reused := t.process != nil
	if !reused {
		t.starting.Store(true)
		started, err := start(t.kind)
		t.starting.Store(false)
		if err != nil {
			return reply{}, err
		}
		t.process = started
		p.started(t)
	}
	if ctx.Err() != nil {
		return reply{}, ctx.Err()
	}
	answer, err := t.process.do(ctx, request)
	if err == nil {
		return answer, nil
	}
	t.process = nil
	if reused && errors.Is(err, errDied) { // It may have been killed while it was idle.
		return p.do(ctx, t, request)
	}
	return reply{}, err
}

func (j Job) failure(err error) *tool.Error {
	switch {
	case errors.Is(err, errMemory):
		return tool.Errorf(tool.TooLarge, "%s ran out of memory; it may take %d MiB here", j.Name, j.Memory>>20)
	case errors.Is(err, errTime):
		return tool.Errorf(tool.Timeout, "%s ran out of time; it may take %s", j.Name, j.Time.Round(time.Second/10))
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return tool.Errorf(tool.Timeout, "the call ended before %s had finished", j.Name)
	}
	slog.Error("a worker process failed", "job", j.Name, "cause", err)
	return tool.Errorf(tool.Internal, "%s needs a worker process, which failed; the log says why", j.Name)
}
