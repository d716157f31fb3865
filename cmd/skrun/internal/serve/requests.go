package serve

import (
	"context"
	"errors"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// openRequests are the requests on stdio that have no reply yet, on either route.
type openRequests struct {
	mu   sync.Mutex
	byID map[jsonrpc.ID]*openRequest
	// unanswered counts those whose reply is still being written too, and limit bounds it.
	unanswered, limit int
	draining          bool
	unsent            sync.WaitGroup
}

type openRequest struct {
	cancel    context.CancelFunc
	cancelled bool // by the client, which then wants no reply
	batch     *batch
}

func (r *openRequest) end(reply []byte, send func([]byte)) {
	if r.cancelled {
		reply = nil
	}
	send(r.batch.add(reply))
	r.cancel()
}

func (o *openRequests) add(id jsonrpc.ID, request *openRequest) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.draining:
		return errors.New("the server is stopping")
	case o.byID[id] != nil:
		return errors.New("a request with this id is still in flight")
	case o.unanswered >= o.limit:
		return errors.New("too many requests have no reply yet")
	case o.byID == nil:
		o.byID = map[jsonrpc.ID]*openRequest{}
	}
	o.byID[id] = request
	o.unanswered++
	o.unsent.Add(1)
	return nil
}

func (o *openRequests) finish(id jsonrpc.ID, reply []byte, send func([]byte)) {
	o.mu.Lock()
	request := o.byID[id]
	delete(o.byID, id)
	o.mu.Unlock()
	if request != nil {
		request.end(reply, send)
		o.mu.Lock()
		o.unanswered--
		o.mu.Unlock()
		o.unsent.Done()
	}
}

func (o *openRequests) cancel(rawID any) {
	id, _ := jsonrpc.MakeID(rawID) // an invalid id matches no request
	o.mu.Lock()
	defer o.mu.Unlock()
	if request := o.byID[id]; request != nil {
		request.cancelled = true
		request.cancel()
	}
}

// wait takes no more requests, and reports whether the open ones were all answered before ctx was done.
func (o *openRequests) wait(ctx context.Context) bool {
	o.mu.Lock()
	o.draining = true
	o.mu.Unlock()
	done := make(chan struct{})
	go func() {
		o.unsent.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// batch gathers the replies to a JSON-RPC batch, which revision 2025-03-26 allows. A nil batch is a
// message on its own.
type batch struct {
	mu      sync.Mutex
	waiting int
	replies [][]byte
}

func (b *batch) expect() {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiting++
	}
}

// add takes an expected reply, or nil for none, and returns the message to send if it is complete.
func (b *batch) add(reply []byte) []byte {
	if b == nil {
		return reply
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting--
	if reply != nil {
		b.replies = append(b.replies, reply)
	}
	if b.waiting > 0 || b.replies == nil {
		return nil
	}
	return joinBatch(b.replies)
}
