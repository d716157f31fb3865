package policytest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/tool"
)

// forbiddenFixtures aims the readers that a file's tests call at each host that the file forbids
// and then never mentions. Otherwise the policy could grow to cover such a host, and pass.
func (s *Sealed) forbiddenFixtures(suite *dsl.Suite) (checks []Check) {
	var readers []string
	var mentions strings.Builder
	fixtures := map[*dsl.Fixture]bool{}
	for _, test := range suite.Tests {
		// A test of a call that is turned away before any URL counts may well forbid an allowed host.
		turnedAway := slices.Contains([]tool.Code{tool.InvalidArguments, tool.UnknownTool}, tool.Code(test.ExpectError))
		t := s.catalog.Tool(test.Tool)
		isReader := t != nil && t.URLArgument != ""
		if isReader && test.Variables == nil && !turnedAway && !slices.Contains(readers, t.Name) {
			readers = append(readers, t.Name)
		}
		mentions.Write(test.Arguments)
		for _, fixture := range test.Fixtures {
			fixtures[fixture] = true
		}
	}
	for fixture := range fixtures {
		for _, route := range fixture.Routes {
			fmt.Fprintln(&mentions, route.Headers)
		}
	}
	mentioned := strings.ToLower(mentions.String())
	for _, fixture := range suite.Fixtures {
		if !fixture.Forbidden || strings.Contains(mentioned, "//"+fixture.Host) {
			continue
		}
		for _, reader := range readers {
			_, url := s.wayTo(reader, fixture.Host)
			test := &writtenTest{
				Test: &dsl.Test{
					Source: dsl.Source{Range: fixture.Range}, Tool: reader,
					Arguments:   urlArgument(s.catalog.Tool(reader), url),
					ExpectError: string(tool.DomainNotAllowed), Fixtures: []*dsl.Fixture{fixture},
				},
				files:  s.catalog.Policy().Files,
				policy: func() (*Sealed, hcl.Diagnostics) { return s, nil },
			}
			name := reader + " cannot read " + fixture.Host
			subject := Subject{Probe, suite.Path + ", forbidden fixtures", name, placeOf(fixture.Range)}
			checks = append(checks, Check{subject, test.run})
		}
	}
	return checks
}
