package authority

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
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

// Effects lists the effects in the order of a report.
var Effects = []Effect{Wider, Narrower, Wording}

// Risk orders the changes of one effect, the riskiest first.
type Risk int

// The risks.
const (
	RiskSecret Risk = iota
	RiskReach
	RiskApproval
	RiskWrite
	RiskPin
	RiskAudience
	RiskRead
	RiskArgument
	RiskLimit
	RiskText
)

// Change is one difference between two policies.
type Change struct {
	Effect Effect `json:"effect"`
	// Subjects names the blocks, profiles or tools, as Kind says, that all change in this way.
	Kind     SectionKind `json:"kind"`
	Subjects []string    `json:"subjects"`
	Summary  string      `json:"summary"`
	// Details say more of the change, each in a few words.
	Details []string `json:"details,omitempty"`
	// Sample is a URL that was refused and is now allowed.
	Sample string `json:"sample_url,omitempty"`
	// Before and After hold, in full, text that the model sees.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Under names the values of the variables under which it holds, where several sets were tried.
	Under []string `json:"under,omitempty"`
	// Source is "file:line" in the new policy, or in the old one if the subject is gone. A lock has no lines.
	Source string `json:"source,omitempty"`

	at   hcl.Range
	risk Risk
}

// NewChange makes a change that is about no section of an authority. Its name may be empty.
func NewChange(effect Effect, kind SectionKind, name string, at hcl.Range, summary string) Change {
	change := Change{Effect: effect, Kind: kind, Subjects: []string{}, Summary: summary, Source: Place(at), at: at}
	if name != "" {
		change.Subjects = []string{name}
	}
	return change
}

// At is the range of the change's Source.
func (c Change) At() hcl.Range { return c.at }

// grouped merges the changes that differ only in their subject, and puts all in order.
func grouped(changes []Change) []Change {
	type likeness struct {
		effect                                          Effect
		kind                                            SectionKind
		summary, details, sample, before, after, source string
	}
	positions := map[likeness]int{}
	groups := []Change{}
	for _, change := range changes {
		change.Source = Place(change.at)
		key := likeness{
			change.Effect, change.Kind, change.Summary, strings.Join(change.Details, "\n"),
			change.Sample, change.Before, change.After, change.Source,
		}
		if i, seen := positions[key]; !seen {
			positions[key], groups = len(groups), append(groups, change)
		} else if group := &groups[i]; group.Subjects[len(group.Subjects)-1] != change.Subjects[0] {
			group.Subjects = append(group.Subjects, change.Subjects[0])
		}
	}
	Sort(groups)
	return groups
}

// Sort puts the wider changes first, then the narrower, then the wording; each the riskiest first.
func Sort(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(Effects, a.Effect)-slices.Index(Effects, b.Effect), cmp.Compare(a.risk, b.risk))
	})
}

// Place is a range as "file:line", or empty for none.
func Place(at hcl.Range) string {
	if at.Filename == "" {
		return ""
	}
	return filepath.ToSlash(dsl.Place(at))
}

// Subject names what changes, such as "tool shop-place" or "5 tools (a, b, c and 2 more)".
func (c Change) Subject() string {
	if len(c.Subjects) > 1 {
		return fmt.Sprintf("%s (%s)", dsl.Counted(len(c.Subjects), string(c.Kind)), Some(c.Subjects, 3))
	}
	return strings.Join(append([]string{string(c.Kind)}, c.Subjects...), " ")
}

// String is the subject and the summary, on one line.
func (c Change) String() string { return dsl.OneLine(c.Subject() + ": " + c.Summary) }
