package web

import (
	"container/list"
	"sync"
	"time"
)

// entryOverhead is charged for each entry, so that small ones are bounded too.
const entryOverhead = 512

// A cache holds values for a fixed time, and drops the oldest to stay within a size. It is safe for concurrent use.
type cache[K comparable, V any] struct {
	maxBytes int
	lifetime time.Duration
	now      func() time.Time

	mu      sync.Mutex
	byKey   map[K]*list.Element
	entries list.List // of *entry, oldest first
	bytes   int
}

type entry[K comparable, V any] struct {
	key     K
	value   V
	bytes   int
	expires time.Time
}

func newCache[K comparable, V any](maxBytes int, lifetime time.Duration, now func() time.Time) *cache[K, V] {
	return &cache[K, V]{maxBytes: maxBytes, lifetime: lifetime, now: now, byKey: map[K]*list.Element{}}
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict()
	if element := c.byKey[key]; element != nil {
		return element.Value.(*entry[K, V]).value, true
	}
	return value, false
}

func (c *cache[K, V]) put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(c.byKey[key])
	bytes += entryOverhead
	if bytes <= c.maxBytes {
		c.byKey[key] = c.entries.PushBack(&entry[K, V]{key, value, bytes, c.now().Add(c.lifetime)})
		c.bytes += bytes
	}
	c.evict()
}

func (c *cache[K, V]) remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(c.byKey[key])
	c.evict()
}

func (c *cache[K, V]) evict() {
	for oldest := c.entries.Front(); oldest != nil; oldest = c.entries.Front() {
		if c.bytes <= c.maxBytes && c.now().Before(oldest.Value.(*entry[K, V]).expires) {
			return
		}
		c.drop(oldest)
	}
}

func (c *cache[K, V]) drop(element *list.Element) {
	if element != nil {
		e := c.entries.Remove(element).(*entry[K, V])
		delete(c.byKey, e.key)
		c.bytes -= e.bytes
	}
}
