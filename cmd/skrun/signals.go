package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interruptible runs work that makes calls. A signal to end cancels the work, so that its calls write
// their last audit lines, and then ends the process as it would have. A second one does so at once.
func interruptible(ctx context.Context, work func(context.Context) error) error {
	signals := make(chan os.Signal, 1)
	for _, ending := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(ending) {
			signal.Notify(signals, ending)
		}
	}
	defer signal.Stop(signals)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case err := <-done:
		return err
	case received := <-signals:
		signal.Stop(signals)
		cancel()
		select {
		case <-done: //nolint:errcheck // The signal decides how the process ends.
		case <-time.After(lastLinesTimeout):
		}
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(received) == nil {
			time.Sleep(time.Second) // The signal may take a moment to arrive.
		}
		return exitFailed
	}
}

// lastLinesTimeout is how long cancelled calls have to write their audit lines, before the process ends anyway.
const lastLinesTimeout = 5 * time.Second

// droppingWriter is the daemon's log on a pipe that nobody may be reading. It waits a moment for each
// message, and drops those that come while an earlier one is stuck.
type droppingWriter struct {
	out *os.File
	// writing holds a token while a message is being written.
	writing chan struct{}
}

func (w droppingWriter) Write(message []byte) (int, error) {
	select {
	case w.writing <- struct{}{}:
	default:
		return len(message), nil
	}
	done, text := make(chan struct{}), string(message)
	go func() {
		_, _ = w.out.WriteString(text) // There is no other log to tell.
		<-w.writing
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
	return len(message), nil
}
