package extension

import "encoding/json"

// Drafts makes up calls for the probes of the rules about a tool's values.
type Drafts func(*Tool, *RuledValue) (Draft, error)

// Draft is a call that a tool allows, in which one value can be changed.
type Draft struct {
	// Examples are texts that the value's schema suggests.
	Examples []string
	// Rest is the call's other arguments, as text.
	Rest string
	// With returns the arguments with another value, as a list's only item if need be. It reports whether
	// they make a request, whatever the rules then say of it.
	With func(value string) (arguments json.RawMessage, fits bool)
}
