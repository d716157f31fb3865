package egress

import (
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/tool"
)

// maxPerSource bounds the values remembered of one credential as it rotates.
const maxPerSource = 8

// Secrets holds the secrets that calls have sent lately, as a server may show one to a later call. Each
// Session also holds its own. The zero value is empty.
type Secrets struct {
	known atomic.Pointer[[]*echoes]

	mu sync.Mutex
	// bySource keeps one credential's rotation from pushing out another's secret.
	bySource map[any][]*echoes
}

func (s *Secrets) all() []*echoes {
	if known := s.known.Load(); known != nil {
		return *known
	}
	return nil
}

// add remembers a secret, and returns what finds its echoes. The source is any comparable value that
// stands for where it came from. The label is what it was sent under, such as a header's name, or empty.
func (s *Secrets) add(source any, label, secret string) (added []*echoes) {
	for _, part := range secretParts(label, secret) {
		found := s.find(part)
		if found == nil {
			found = s.insert(source, part)
		}
		added = append(added, found)
	}
	return added
}

func (s *Secrets) find(secret sentSecret) *echoes {
	for _, known := range s.all() {
		if known.sentSecret == secret {
			return known
		}
	}
	return nil
}

func (s *Secrets) insert(source any, secret sentSecret) *echoes {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.find(secret); found != nil {
		return found
	}
	if s.bySource == nil {
		s.bySource = map[any][]*echoes{}
	}
	inserted, older := newEchoes(secret), s.bySource[source]
	s.bySource[source] = append(older[max(0, len(older)-maxPerSource+1):], inserted)
	s.known.Store(new(slices.Concat(slices.Collect(maps.Values(s.bySource))...)))
	return inserted
}

// secretParts lists what to redact of a secret: all of it, and the second word of one such as "Token abc123".
func secretParts(label, secret string) (parts []sentSecret) {
	secret = strings.TrimSpace(secret)
	parts = appendIfRecognisable(parts, label, secret)
	if scheme, word, ok := strings.Cut(secret, " "); ok && !strings.Contains(word, " ") {
		parts = appendIfRecognisable(parts, scheme, word)
	}
	return parts
}

// appendIfRecognisable gives a secret its label only if it needs one to be told from ordinary text.
func appendIfRecognisable(parts []sentSecret, label, secret string) []sentSecret {
	switch {
	case !isShort(secret) || isOddWord(secret):
		return append(parts, sentSecret{secret: secret})
	case secret != "" && strings.ContainsFunc(label, isAlphanumeric):
		return append(parts, sentSecret{secret: secret, label: label})
	}
	return parts
}

// echoesOf returns what finds the echoes of a secret that no other call is to know.
func echoesOf(label, secret string) (all []*echoes) {
	for _, part := range secretParts(label, secret) {
		all = append(all, newEchoes(part))
	}
	return all
}

// readSecret turns a panic of the program's reader into an error. A token's fetch and a TLS handshake
// read secrets on goroutines of their own, where a panic would end the process.
func (g *Gate) readSecret(reference dsl.Secret) (secret string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			told := redactText(fmt.Sprint(cause), g.config.Sent.all())
			slog.Error("reading a secret panicked", "cause", told, "stack", string(debug.Stack()))
			err = tool.Errorf(tool.Internal, "%s could not be read", reference)
		}
	}()
	return g.config.Secrets(reference)
}
