package authority

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// The keys of what a tool sends to authenticate. Each value lists origins.
var (
	// Credentials has a label for each Use.
	Credentials = NewTable[[]string](ToolSection, "credential", credentialComparer{})
	// ReplacedHeaders names the block's headers that a credential overwrites.
	ReplacedHeaders = NewTable[[]string](ToolSection, "replaces_header", replacedHeaderComparer{})
)

// Use is how a credential describes itself.
type Use struct {
	// Text names each secret and setting that decides what is sent, as in `secret_env("T") as a bearer token`.
	Text string
	// Scopes are the rights that it asks for, if it names any.
	Scopes []string
}

// String is the use's label.
func (u Use) String() string {
	if len(u.Scopes) == 0 {
		return u.Text
	}
	scopes := slices.Compact(slices.Sorted(slices.Values(u.Scopes)))
	return u.Text + " with the scopes " + strings.Join(scopes, " ")
}

// Write records that a tool sends the credential to some origins.
func (u Use) Write(w *Writer, origins []string, at hcl.Range) {
	w.add(Credentials.Key, Fact{Label: u.String(), Value: encode(w, origins), At: at, use: &u})
}

// within reports whether a use is another with only some of its scopes. To name none is not that,
// since the server then picks them. A lock holds only labels, so nothing is within a use of a lock.
func (u *Use) within(other *Use) bool {
	return u != nil && other != nil && u.Text == other.Text &&
		len(u.Scopes) > 0 && len(without(u.Scopes, other.Scopes)) == 0
}

type credentialComparer struct{}

func (credentialComparer) Compare(c *Comparison) {
	for was, is := range c.Changed() {
		old, next := Credentials.Value(was), Credentials.Value(is)
		if gained := without(next, old); len(gained) > 0 {
			hadMore := slices.ContainsFunc(Credentials.Facts(c.Old), func(other Fact) bool {
				return is.use.within(other.use) && len(without(gained, Credentials.Value(&other))) == 0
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
