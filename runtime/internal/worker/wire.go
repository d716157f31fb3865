package worker

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/skrun/skrun/runtime/tool"
)

// A worker is started as programName, with its kind and its setting as arguments. It writes the greeting
// once it is ready, and then answers each request on its standard input with one reply.
const (
	programName = "skrun-worker"
	greeting    = "skrun worker 1 is ready\n"
)

// These are the statuses with which a worker ends itself.
const (
	exitFailed = 70 + iota
	exitOrphaned
	exitTime
	exitMemory
)

// maxFailureBytes bounds the code and the detail of a handler's error.
const maxFailureBytes = 4096

type requestHeader struct {
	TaskBytes, InputBytes, MaxOutput, Memory int64
	Time                                     time.Duration
}

type replyHeader struct{ CodeBytes, DetailBytes, OutputBytes uint64 }

// A reply is what a handler returned.
type reply struct {
	output  []byte
	failure *tool.Error
}

// readGreeting skips whatever the init functions of other packages have printed.
func readGreeting(r *bufio.Reader) error {
	for {
		line, err := r.ReadSlice('\n')
		if string(line) == greeting {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// writeMessage sends a small message in one write, and does not copy the body of a large one.
func writeMessage[Header any](w io.Writer, header Header, text string, body []byte) error {
	const smallBytes = 4096
	message, err := binary.Append(nil, binary.LittleEndian, header)
	if err != nil {
		return err
	}
	message = append(message, text...)
	if len(body) <= smallBytes {
		_, err = w.Write(append(message, body...))
		return err
	}
	if _, err := w.Write(message); err != nil {
		return err
	}
	_, err = w.Write(body)
	return err
}

func writeRequest(w io.Writer, r Request) error {
	header := requestHeader{int64(len(r.Task)), int64(len(r.Input)), int64(r.MaxOutput), r.Memory, r.Time}
	return writeMessage(w, header, r.Task, r.Input)
}

func readRequest(r io.Reader) (Request, error) {
	var header requestHeader
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return Request{}, err
	}
	data := make([]byte, header.TaskBytes+header.InputBytes)
	_, err := io.ReadFull(r, data)
	return Request{
		Task:      string(data[:header.TaskBytes]),
		Input:     data[header.TaskBytes:],
		MaxOutput: int(header.MaxOutput),
		Memory:    header.Memory,
		Time:      header.Time,
	}, err
}

func writeReply(w io.Writer, r reply) error {
	if r.failure == nil {
		return writeMessage(w, replyHeader{OutputBytes: uint64(len(r.output))}, "", r.output)
	}
	header := replyHeader{CodeBytes: uint64(len(r.failure.Code)), DetailBytes: uint64(len(r.failure.Detail))}
	return writeMessage(w, header, string(r.failure.Code)+r.failure.Detail, nil)
}

// readReply does not trust the worker's sizes.
func readReply(r io.Reader, maxOutput int) (reply, error) {
	var header replyHeader
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return reply{}, err
	}
	if max(header.CodeBytes, header.DetailBytes) > maxFailureBytes || header.OutputBytes > uint64(maxOutput) {
		return reply{}, errors.New("the reply is too large")
	}
	data := make([]byte, header.CodeBytes+header.DetailBytes+header.OutputBytes)
	if _, err := io.ReadFull(r, data); err != nil {
		return reply{}, err
	}
	if header.CodeBytes == 0 {
		return reply{output: data}, nil
	}
	code, detail := data[:header.CodeBytes], data[header.CodeBytes:]
	return reply{failure: &tool.Error{Code: tool.Code(code), Detail: string(detail)}}, nil
}
