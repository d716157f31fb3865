package mcp

import (
	"container/list"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
)

// maxConnections is how many identities' connections a block keeps. The one that was used longest ago makes room.
const maxConnections = 4096

// identity stands for a caller, its credentials and its caller() headers. No two share a session.
type identity [sha256.Size]byte

// identityOf also tells apart the values that one secret has had, as a file may change to another user's token.
func identityOf(session *egress.Session, block *dsl.MCP) (_ identity, mayKeep bool) {
	partition, mayKeep := session.Partition()
	text := strconv.AppendQuote(make([]byte, 0, 256), partition)
	add := func(secret dsl.Secret) {
		if !secret.IsZero() {
			value, _ := session.Secret(dsl.Value{Secret: secret}) // the gate reports a failure when it sends
			text = strconv.AppendQuote(text, value)
		}
	}
	for _, auth := range block.Auth {
		for _, secret := range []dsl.Secret{auth.Token, auth.Username.Secret, auth.Password, auth.Key, auth.ClientID.Secret} {
			add(secret)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(block.Headers)) {
		add(block.Headers[name].Secret)
	}
	return sha256.Sum256(text), mayKeep
}

// slot holds one identity's connection.
type slot struct {
	identity identity
	current  atomic.Pointer[connection]
	// turn is held by the call that makes the connection.
	turn chan struct{}
}

func newSlot() *slot { return &slot{turn: make(chan struct{}, 1)} }

// connections holds what a block keeps between calls: the last request's id, and a slot for each identity.
type connections struct {
	lastID atomic.Int64

	mu     sync.Mutex
	slots  map[identity]*list.Element
	recent list.List // of *slot, the latest first
}

func newConnections() *connections { return &connections{slots: map[identity]*list.Element{}} }

func (c *connections) slotOf(who identity) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.slots[who]; element != nil {
		c.recent.MoveToFront(element)
		return element.Value.(*slot)
	}
	if len(c.slots) == maxConnections {
		oldest := c.recent.Remove(c.recent.Back()).(*slot)
		delete(c.slots, oldest.identity)
	}
	made := newSlot()
	made.identity = who
	c.slots[who] = c.recent.PushFront(made)
	return made
}
