// Package review shows people what a policy lets an agent do: it locks, compares, explains and
// warns about a runtime.Authority. It sends nothing.
package review

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
)

// Effect is what a change does to an agent's authority.
type Effect = schemadiff.Effect

// The effects. Whatever is not provably narrower, or mere wording, is wider.
const (
	Wider    = schemadiff.Wider
	Narrower = schemadiff.Narrower
	Wording  = schemadiff.Wording
)

var effects = []Effect{Wider, Narrower, Wording}

// risk orders the changes of one effect, the riskiest first.
type risk int

const (
	riskSecret risk = iota
	riskReach
	riskApproval
	riskWrite
	riskPin
	riskAudience
	riskRead
	riskArgument
	riskLimit
	riskText
)

// Change is one difference between two policies.
type Change struct {
	Effect Effect `json:"effect"`
	// Subjects names the blocks, profiles or tools, as Kind says, that all change in this way.
	Kind     runtime.SectionKind `json:"kind"`
	Subjects []string            `json:"subjects"`
	Summary  string              `json:"summary"`
	// Sample is a URL that was refused and is now allowed.
	Sample string `json:"sample_url,omitempty"`
	// Before and After hold, in full, text that the model sees.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Source is "file:line" in the new policy, or in the old one if the subject is gone. A lock has no lines.
	Source string `json:"source,omitempty"`

	at   hcl.Range
	risk risk
}

// Changes lists the wider changes, then the narrower, then the wording; each the riskiest first.
type Changes []Change

// Widens reports whether an agent can now do something that it could not.
func (c Changes) Widens() bool { return len(c.with(Wider)) > 0 }

func (c Changes) with(effect Effect) Changes {
	return slices.DeleteFunc(slices.Clone(c), func(change Change) bool { return change.Effect != effect })
}

// grouped merges the changes that differ only in their subject, and puts all in order.
func (c Changes) grouped() Changes {
	type likeness struct {
		effect                                 Effect
		kind                                   runtime.SectionKind
		summary, sample, before, after, source string
	}
	positions := map[likeness]int{}
	groups := Changes{}
	for _, change := range c {
		change.Source = place(change.at)
		key := likeness{change.Effect, change.Kind, change.Summary, change.Sample, change.Before, change.After, change.Source}
		if i, seen := positions[key]; !seen {
			positions[key], groups = len(groups), append(groups, change)
		} else if group := &groups[i]; group.Subjects[len(group.Subjects)-1] != change.Subjects[0] {
			group.Subjects = append(group.Subjects, change.Subjects[0])
		}
	}
	slices.SortStableFunc(groups, func(a, b Change) int {
		return cmp.Or(slices.Index(effects, a.Effect)-slices.Index(effects, b.Effect), cmp.Compare(a.risk, b.risk))
	})
	return groups
}

func place(at hcl.Range) string {
	if at.Filename == "" {
		return ""
	}
	return filepath.ToSlash(dsl.Place(at))
}
