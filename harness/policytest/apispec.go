package policytest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// contract returns the spec of an openapi block, which is read on first use.
func (s *Sealed) contract(block string) (tool.StandIn, error) {
	open, ok := s.contracts[block]
	if !ok {
		advice := dsl.Suggest(block, slices.Sorted(maps.Keys(s.contracts)))
		return nil, fmt.Errorf("the policy has no openapi block %q.%s", block, advice)
	}
	return open()
}

// ServeSpec makes a host stand in for the API of an openapi block. It checks each request for one
// of the block's operations against the spec, and answers from the spec where it has no route.
func (l *Lab) ServeSpec(host, block string) error {
	standIn, err := l.sealed.contract(block)
	if err != nil {
		return err
	}
	l.Host(host).Intercept(func(r *http.Request, routed http.Handler) http.Handler {
		answer, faults := standIn(r)
		if len(faults) == 0 {
			if routed != nil {
				return routed
			}
			return answer
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.violations = append(l.violations, fmt.Sprintf("%s %s breaks the spec of openapi %q: %s.",
			r.Method, r.URL.EscapedPath(), block, strings.Join(faults, "; ")))
		return fixtures.Response{Status: http.StatusBadRequest}
	})
	return nil
}

// Violations describes each request so far that broke the spec that its host serves.
func (l *Lab) Violations() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.violations)
}
