package authority

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// The keys of what a tool sends to authenticate.
var (
	// Credentials has a label for each Use.
	Credentials = NewTable[Sent](ToolSection, "credential", credentialComparer{})
	// ReplacedHeaders names the block's headers that a credential overwrites, and on which origins.
	ReplacedHeaders = NewTable[[]string](ToolSection, "replaces_header", replacedHeaderComparer{})
)

// Use is how a credential describes itself.
type Use struct {
	// Text names each secret and setting that decides what is sent, as in `secret_env("T") as a bearer token`.
	Text string
	// Scopes are the rights that it asks for, if it names any.
	Scopes []string
}

func (u Use) sortedScopes() []string { return slices.Compact(slices.Sorted(slices.Values(u.Scopes))) }

// String is the use's label. It names the scopes, as one tool may send two uses that differ only in them.
func (u Use) String() string {
	if len(u.Scopes) == 0 {
		return u.Text
	}
	return u.Text + " with the scopes " + strings.Join(u.sortedScopes(), " ")
}

// Sent is the value of a credential's fact.
type Sent struct {
	Scopes  []string `json:"scopes,omitempty"`
	Origins []string `json:"to"`
}

// Write records that a tool sends the credential to some origins.
func (u Use) Write(w *Writer, origins []string, at hcl.Range) {
	Credentials.Write(w, u.String(), Sent{u.sortedScopes(), origins}, at)
}

// asksLess reports whether a credential is another with only some of its scopes. To name none is not
// that, since the server then picks them.
func asksLess(fact, other *Fact) bool {
	scopes, theirs := Credentials.Value(fact).Scopes, Credentials.Value(other).Scopes
	text, ok := strings.CutSuffix(fact.Label, Use{Scopes: scopes}.String())
	return ok && len(scopes) > 0 && other.Label == Use{text, theirs}.String() && len(without(scopes, theirs)) == 0
}

type credentialComparer struct{}

func (credentialComparer) Compare(c *Comparison) {
	for was, is := range c.Changed() {
		old, next := Credentials.Value(was).Origins, Credentials.Value(is).Origins
		if gained := without(next, old); len(gained) > 0 {
			hadMore := slices.ContainsFunc(Credentials.Facts(c.Old), func(other Fact) bool {
				return asksLess(is, &other) && len(without(gained, Credentials.Value(&other).Origins)) == 0
			})
			c.Report(NarrowerIf(hadMore), RiskSecret, is.At, "now sends %s to %s", is.Label, commas(gained))
		}
		if lost := without(old, next); len(lost) > 0 {
			at := cmp.Or(Credentials.At(c.New), c.newBlock().At)
			c.Report(Narrower, RiskSecret, at, "no longer sends %s to %s", was.Label, commas(lost))
		}
	}
}

// replacedHeaderComparer reports a header of the block that a credential no longer overwrites.
type replacedHeaderComparer struct{}

func (replacedHeaderComparer) Compare(c *Comparison) {
	headers := Headers.Facts(c.newBlock())
	for was, is := range c.Changed() {
		lost := without(ReplacedHeaders.Value(was), ReplacedHeaders.Value(is))
		i := slices.IndexFunc(headers, func(header Fact) bool { return header.Label == cmp.Or(was, is).Label })
		if len(lost) == 0 || i < 0 { // the header is sent to no more origins than it was
			c.AllowsTheSame()
			continue
		}
		const format = "now sends %s as the header %s to %s, where a credential replaced it"
		c.Report(Wider, RiskSecret, headers[i].At, format, Headers.Value(&headers[i]), was.Label, commas(lost))
	}
}
