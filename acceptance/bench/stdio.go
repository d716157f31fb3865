package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"sync"
)

// pipeline is a session with a stdio server that many callers share, each with one call in flight.
type pipeline struct {
	mu      sync.Mutex
	in      io.Writer
	waiting []chan []byte // by request id, less one
}

// pipe starts a stdio server, with its log going to a file.
func (b *bench) pipe(args ...string) (*exec.Cmd, *pipeline) {
	command, _ := b.server(args...)
	p := new(pipeline)
	p.in, _ = command.StdinPipe()
	out, _ := command.StdoutPipe()
	check(command.Start())
	answers := bufio.NewScanner(out)
	answers.Buffer(make([]byte, 1<<20), 1<<20)
	fmt.Fprintln(p.in, initialize)
	answers.Scan()
	fmt.Fprintln(p.in, initialized)
	for range connections {
		p.waiting = append(p.waiting, make(chan []byte, 1))
	}
	go p.deliver(answers)
	return command, p
}

func (p *pipeline) deliver(answers *bufio.Scanner) {
	for answers.Scan() {
		_, rest, _ := bytes.Cut(answers.Bytes(), []byte(`"id":`))
		digits, _, _ := bytes.Cut(rest, []byte(","))
		if id, err := strconv.Atoi(string(digits)); err == nil {
			p.waiting[id-1] <- bytes.Clone(answers.Bytes())
		}
	}
	for _, caller := range p.waiting {
		close(caller)
	}
}

// connector hands out the session's callers.
func (p *pipeline) connector() func(_, name string) (caller, error) {
	last := 0
	return func(_, name string) (caller, error) {
		last++
		request := last
		return func(id string, size int) ([]byte, error) {
			p.mu.Lock()
			_, err := fmt.Fprintln(p.in, toolCall(int64(request), name, arguments(id, size), ""))
			p.mu.Unlock()
			return <-p.waiting[request-1], err
		}, nil
	}
}
