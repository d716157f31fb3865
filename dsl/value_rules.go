package dsl

import "cmp"

// ValueRules are the rules about one value of a request that no JSON Schema can state. Each kind's
// parameter block embeds them.
type ValueRules struct {
	// Known and Budget each name a block.
	Known  string `hcl:"known,nonempty"`
	Budget string `hcl:"budget,nonempty"`
	// LinkHosts is nil for any link. An empty list allows none.
	LinkHosts []Host `hcl:"link_hosts"`
	// Otherwise says what becomes of a value that fails these rules, or the block's enum, pattern or bounds.
	Otherwise string `hcl:"otherwise" choices:"refuse,approval"`
}

// Limits reports whether the rules can stop a value.
func (r ValueRules) Limits() bool { return r.Known != "" || r.Budget != "" || r.LinkHosts != nil }

// Asks reports whether a value that fails goes to a person.
func (r ValueRules) Asks() bool { return r.Otherwise == "approval" }

// Inheriting fills in what the rules leave unsaid from those of an outer block.
func (r ValueRules) Inheriting(outer ValueRules) ValueRules {
	r.Known, r.Budget = cmp.Or(r.Known, outer.Known), cmp.Or(r.Budget, outer.Budget)
	r.Otherwise = cmp.Or(r.Otherwise, outer.Otherwise)
	if r.LinkHosts == nil {
		r.LinkHosts = outer.LinkHosts
	}
	return r
}

// Examples returns values that suit a budget and link_hosts, for a probe to try.
func (r ValueRules) Examples() (examples []string) {
	if r.Budget != "" {
		examples = append(examples, "1", "1.00")
	}
	if len(r.LinkHosts) > 0 {
		examples = append(examples, r.LinkHosts[0].Example())
	}
	return examples
}
