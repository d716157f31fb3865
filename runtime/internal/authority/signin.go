package authority

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/skrun/skrun/dsl"
)

// The keys of an issuer, whose section is that of a block.
var (
	IssuerURL    = NewSetting[string](BlockSection, "issuer_url", Judged(RiskSecret, Always(Wider)))
	Audience     = NewSetting[string](BlockSection, "audience", Judged(RiskSecret, Always(Wider)))
	Resource     = NewSetting[string](BlockSection, "resource", Judged(RiskAudience, Always(Wider)))
	SubjectClaim = NewSetting[string](BlockSection, "subject_claim", Judged(RiskSecret, Always(Wider)))
	TrustEmail   = NewSetting[bool](BlockSection, "trust_email", Toggle(RiskSecret, "false",
		"now trusts only an email that is verified", "now trusts an email that is not verified"))
	PlainKeys = NewSetting[bool](BlockSection, "keys_over_http", Toggle(RiskSecret, "false",
		"now takes its keys only over https", "may now take its keys over plain http"))
	AskedScopes = NewSet(BlockSection, "asked_scope", Grants(RiskAudience,
		"now has clients ask for the scope %s", "no longer has clients ask for the scope %s"))
	IssuerTimeout = NewSetting[string](BlockSection, "timeout", DurationLimit)
)

// The keys of who has a profile, and as whom they act.
var (
	ProfileIssuer = NewSetting[string](ProfileSection, "issuer", issuerComparer{})
	// Match holds, for each claim, the values of which a token needs one.
	Match         = NewTable[[]string](ProfileSection, "match", matchComparer{})
	ProfileValues = NewTable[json.RawMessage](ProfileSection, "value", CompareFunc(compareProfileValues))
	CallerRate    = NewSetting[string](ProfileSection, "caller_rate_limit", RateLimit)
)

// authenticates reports whether a profile has a way for callers to prove who they are.
func authenticates(profile Section) bool { return Token.In(profile) || ProfileIssuer.In(profile) }

// Users words who has a profile by signing in. It is empty if the profile has no issuer.
func Users(profile Section) string {
	if !ProfileIssuer.In(profile) {
		return ""
	}
	var conditions []string
	for claim, choices := range Match.All(profile) {
		conditions = append(conditions, claim+" has "+anyOf(choices))
	}
	if conditions == nil {
		return "every user of the issuer " + ProfileIssuer.Of(profile)
	}
	return "each user of the issuer " + ProfileIssuer.Of(profile) + " whose " + strings.Join(conditions, " and ")
}

func anyOf(choices []string) string {
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = strconv.Quote(choice)
	}
	return cmp.Or(strings.Join(quoted, " or "), "no possible value")
}

type issuerComparer struct{}

func (issuerComparer) Compare(c *Comparison) {
	switch {
	case ProfileIssuer.In(c.New):
		c.Report(Wider, RiskSecret, c.At(), "is now for %s", Users(c.New))
	case slices.ContainsFunc(c.After.Sections(ProfileSection), authenticates):
		c.Report(Narrower, RiskSecret, c.At(), "is no longer for %s", Users(c.Old))
	default:
		c.Report(Wider, RiskSecret, c.At(), "has no issuer, and %s", openToAll)
	}
}

type matchComparer struct{}

func (matchComparer) Compare(c *Comparison) {
	if c.Differs(ProfileIssuer.Key) {
		c.LeaveTo(ProfileIssuer.Key)
		return
	}
	for was, is := range c.Changed() {
		old, next := Match.Value(was), Match.Value(is)
		switch {
		case is == nil:
			c.Report(Wider, RiskSecret, c.At(), "no longer asks that a user's %s has %s", was.Label, anyOf(old))
		case was == nil:
			c.Report(Narrower, RiskSecret, is.At, "now asks that a user's %s has %s", is.Label, anyOf(next))
		default:
			effect := NarrowerIf(len(without(next, old)) == 0)
			c.Report(effect, RiskSecret, is.At, "%s", Transition("the match on "+is.Label, anyOf(old), anyOf(next)))
		}
	}
}

// compareProfileValues calls every change wider. A new value stands in place of a claim, a removed one
// gives way to it, and a list may be sent as well as chosen from.
func compareProfileValues(c *Comparison) {
	none := new(Fact)
	for was, is := range c.Changed() {
		name := dsl.CallerRef(cmp.Or(is, was).Label).String()
		summary := Transition(name, string(cmp.Or(was, none).Value), string(cmp.Or(is, none).Value))
		c.Report(Wider, RiskPin, cmp.Or(cmp.Or(is, none).At, c.At()), "%s", summary)
	}
}
