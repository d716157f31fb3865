package direct

import (
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxShapes     = 256
	maxShapeBytes = 8 << 10
)

// A stateless client describes itself in every request, in the same words each time.
var (
	clients      = shapes[mcp.Implementation]{known: map[string]bool{}}
	capabilities = shapes[mcp.ClientCapabilities]{known: map[string]bool{}}
)

// shapes remembers which JSON objects decode as a T.
type shapes[T any] struct {
	mu    sync.RWMutex
	known map[string]bool
}

func (s *shapes[T]) fits(value []byte) bool {
	if len(value) > maxShapeBytes || value[0] != '{' {
		return false
	}
	s.mu.RLock()
	fits, known := s.known[string(value)]
	s.mu.RUnlock()
	if known {
		return fits
	}
	fits = json.Unmarshal(value, new(T)) == nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.known) == maxShapes {
		clear(s.known)
	}
	s.known[string(value)] = fits
	return fits
}
