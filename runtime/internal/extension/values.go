package extension

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// RuledValue is one value of a tool's requests for which the policy has dsl.ValueRules. The rules know
// a request only through these, so they work for any kind of tool.
type RuledValue struct {
	dsl.ValueRules
	// Label names the value in the lock, as in "body recipient".
	Label string
	// Name is what the model and a person are told that it is.
	Name string
	// MayBeAbsent is set if the policy says required = false. Only a budget asks.
	MayBeAbsent bool
	// IsFixed is set if the policy gives the value, which the model is then never shown.
	IsFixed bool
	// IsURL is set for the request's own URL, whose canonical form the pipeline supplies.
	IsURL bool
	// Sources are the blocks that state the rules, the innermost first.
	Sources []dsl.Source
}

// At is the line that sets one of the rules.
func (v *RuledValue) At(attribute string) hcl.Range {
	for _, source := range v.Sources {
		if source.Has(attribute) {
			return source.At(attribute)
		}
	}
	return v.Sources[0].Range
}

// SentValue is what one request holds for a RuledValue, once the policy's defaults and fixed values are in it.
type SentValue struct {
	// Values has one entry, which may be absent, or one for each item where the value's path leads through a list.
	Values []jsontree.Value
	// Breach says how the value fails its enum, pattern or bounds, as in "must be at most 5, not 6". A kind
	// sets it only under otherwise = "approval". Without that, it refuses the call itself.
	Breach string
}
