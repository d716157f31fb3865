package policytest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// contract returns the spec of a block of some kind, which is read on first use.
func (s *Sealed) contract(kind tool.Kind, name string) (tool.StandIn, error) {
	var names []string
	for _, block := range s.catalog.Blocks() {
		if block.Kind == kind {
			names = append(names, block.Name)
		}
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("the policy has no %s block %q.%s", kind, name, dsl.Suggest(name, names))
	}
	return s.contracts[name]()
}

// ServeSpec makes a host stand in for the API of an openapi block. It checks each request for one
// of the block's operations against the spec, and answers from the spec where it has no route.
func (l *Lab) ServeSpec(host, block string) error {
	standIn, err := l.sealed.contract(tool.OpenAPI, block)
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
