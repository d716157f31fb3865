// Package memory admits requests and replies by their bytes, so that the daemon stays within one bound
// whatever callers and servers send.
//
// A call passes four stages: its request is read, then worked on, and so is its reply. Each stage has
// a pool of its own. A call waits for a pool only while it holds earlier ones, so calls cannot
// deadlock, and a slow sender holds only the bytes that it sends, not the room to work on them.
package memory

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/skrun/skrun/runtime/tool"
)

const (
	// FreeBytes of a body are read without asking. They are part of what a connection is allowed.
	FreeBytes = 32 << 10
	// freeCost is the work on a body that needs no asking.
	freeCost = 2 * FreeBytes
)

// Bound is all the memory that the daemon and its workers may take, in bytes.
type Bound int64

// Workers is the part for the worker processes.
func (b Bound) Workers() int64 { return int64(b) / 8 * 3 }

// Daemon is the part for the daemon's own process. What the pools leave of it is for the policy,
// connections, sessions and garbage.
func (b Bound) Daemon() int64 { return int64(b) - b.Workers() }

// Connections is how many may be open.
func (b Bound) Connections() int { return int(b / (256 << 10)) }

// Sessions is how many MCP sessions may be open.
func (b Bound) Sessions() int { return int(b / (96 << 10)) }

// Strangers is the part for connections that have not sent a request yet.
func (b Bound) Strangers() int64 { return int64(b) / 32 }

type stage int

const (
	readRequest stage = iota
	workOnRequest
	readReply
	workOnReply
	stages
)

// Budget is the pools of one daemon.
type Budget struct {
	bound Bound
	pools [stages]*pool
}

// NewBudget divides a bound.
func NewBudget(bound Bound) *Budget {
	b := &Budget{bound: bound}
	partsOf32 := [stages]int64{readRequest: 2, workOnRequest: 6, readReply: 2, workOnReply: 4}
	for stage, parts := range partsOf32 {
		b.pools[stage] = &pool{size: int64(bound) / 32 * parts, shares: map[string]*share{}}
	}
	return b
}

// Use is the bytes that calls hold, and how many wait for some.
func (b *Budget) Use() (bytes, waiting int) {
	for _, p := range b.pools {
		p.mu.Lock()
		bytes += int(p.used)
		waiting += len(p.waiters)
		p.mu.Unlock()
	}
	return bytes, waiting
}

// Account is one profile's share of a budget.
type Account struct {
	bound  Bound
	shares [stages]*share
}

// Account returns a profile's share.
func (b *Budget) Account(profile string) *Account {
	a := &Account{bound: b.bound}
	for stage, p := range b.pools {
		a.shares[stage] = p.shareOf(profile)
	}
	return a
}

// Room is what one call holds: at most one grant for its request, and one for its reply.
type Room struct {
	account *Account

	mu             sync.Mutex
	request, reply grant
	released       bool
}

// NewRoom returns a room that holds nothing yet. It must be released.
func (a *Account) NewRoom() *Room { return &Room{account: a} }

// Release gives back all that the room holds, and all that it is granted later.
func (r *Room) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.request.release()
	r.reply.release()
	r.request, r.reply, r.released = grant{}, grant{}, true
}

// hold puts a grant in place of the earlier one.
func (r *Room) hold(place *grant, next grant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.released {
		next.release()
		return
	}
	place.release()
	*place = next
}

// wait waits for bytes of a stage, and then gives back what the stage before it held.
func (r *Room) wait(ctx context.Context, stage stage, bytes int64) *tool.Error {
	if bytes > int64(r.account.bound)/2 {
		return tool.Errorf(tool.TooLarge, "this would take about %s of memory, which is too much of --max-memory (%s)",
			humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(r.account.bound)))
	}
	granted, err := r.account.shares[stage].acquire(ctx, bytes)
	if err != nil {
		return tool.Errorf(tool.RateLimited, "other calls hold all the memory that there is for this one; try again later")
	}
	r.hold(r.placeOf(stage), granted)
	return nil
}

func (r *Room) placeOf(stage stage) *grant {
	if stage <= workOnRequest {
		return &r.request
	}
	return &r.reply
}

func (r *Room) work(ctx context.Context, stage stage, cost int64) *tool.Error {
	if IsFree(cost) {
		return nil
	}
	return r.wait(ctx, stage, cost)
}

// IsFree reports whether work of some cost needs no waiting.
func IsFree(cost int64) bool { return cost <= freeCost }

// WorkOnRequest waits for the room to decode a request and keep it while its call lasts.
func (r *Room) WorkOnRequest(ctx context.Context, cost int64) *tool.Error {
	return r.work(ctx, workOnRequest, cost)
}

// WorkOnReply waits for the room to make an answer that comes from no server.
func (r *Room) WorkOnReply(ctx context.Context, cost int64) *tool.Error {
	return r.work(ctx, workOnReply, cost)
}

// KeepResult gives back the reply's room, but for the cost of handing the result to a client that may be slow.
func (r *Room) KeepResult(cost int64) {
	var kept grant
	if !IsFree(cost) {
		kept = r.account.shares[workOnReply].record(cost)
	}
	r.hold(&r.reply, kept)
}

// ReadRequest appends a request's body to start. Its length is -1 if it is not known. Waited is called
// after each wait for room. If there is none in time, the error is a *tool.Error.
func (r *Room) ReadRequest(
	ctx context.Context, start []byte, body io.Reader, length, limit int64, waited func(),
) ([]byte, error) {
	return r.read(ctx, readRequest, start, body, length, limit, waited)
}

// ReadReply implements tool.Memory.
func (r *Room) ReadReply(
	ctx context.Context, body io.Reader, length, limit int64, cost func([]byte) int64,
) ([]byte, error) {
	r.hold(&r.reply, grant{})
	text, err := r.read(ctx, readReply, nil, body, length, limit, func() {})
	if errors.As(err, new(*tool.Error)) {
		return nil, err
	}
	if refusal := r.work(ctx, workOnReply, cost(text)); refusal != nil {
		return nil, refusal
	}
	return text, err
}
