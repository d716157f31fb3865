// Package review shows people what a policy lets an agent do: it locks, compares, explains and
// warns about a runtime.Authority. It sends nothing.
package review

import (
	"slices"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
)

type (
	// Effect is what a change does to an agent's authority.
	Effect = authority.Effect
	// Change is one difference between two policies.
	Change = authority.Change
)

// The effects. Whatever is not provably narrower, or mere wording, is wider.
const (
	Wider    = authority.Wider
	Narrower = authority.Narrower
	Wording  = authority.Wording
)

// Changes lists the wider changes, then the narrower, then the wording; each the riskiest first.
type Changes []Change

// Diff says how next differs from old, by meaning. It is empty only if their digests are equal.
// A nil old makes everything new.
func Diff(old, next runtime.Authority) Changes { return authority.Diff(old, next) }

// Widens reports whether an agent can now do something that it could not.
func (c Changes) Widens() bool { return len(c.with(Wider)) > 0 }

func (c Changes) with(effect Effect) Changes {
	return slices.DeleteFunc(slices.Clone(c), func(change Change) bool { return change.Effect != effect })
}
