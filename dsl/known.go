package dsl

import (
	"encoding/json"
	"time"
)

// Known is a known block: a set of values that a parameter or a reader's URL can be held to.
type Known struct {
	Source
	Name string `label:"name"`
	// Values are the fixed members, in which a star is a wildcard.
	Values     []string      `hcl:"values"`
	TTL        time.Duration `hcl:"ttl,positive"`
	IgnoreCase bool          `hcl:"ignore_case"`
	Lookups    []*Lookup     `block:"lookup"`
	Remembers  []*Remember   `block:"remember"`
}

func (k *Known) setDefaults() { *k = Known{TTL: time.Hour} }

// Lookup is a call that skrun makes itself, to learn members.
type Lookup struct {
	Source
	Tool      string          `label:"tool,repeats"`
	Arguments json.RawMessage `hcl:"arguments"`
	Select    string          `hcl:"select,required"`
}

// Remember learns members from the replies that a caller gets.
type Remember struct {
	Source
	Tools  string `label:"tool,repeats"` // a glob
	Select string `hcl:"select,required"`
}
