package runtime

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// checkSignIn checks who has a profile, and the values that it gives them.
func (c *compiler) checkSignIn(profile *dsl.Profile) {
	switch {
	case profile.Issuer != "" && c.issuerNamed(profile.Issuer) == nil:
		var names []string
		for _, issuer := range c.issuers {
			names = append(names, issuer.Name)
		}
		c.fail(profile.At("issuer"), "Unknown issuer",
			"The policy has no issuer %q.%s", profile.Issuer, dsl.Suggest(profile.Issuer, names))
	case profile.Issuer != "" && profile.Match == nil:
		c.fail(profile.Range, "Missing attribute", "Say which of the issuer's users have this profile, or write "+
			"match = {} for all of them:\n\n  match = { groups = \"support\" }")
	case profile.Issuer == "" && profile.Match != nil:
		c.fail(profile.At("match"), "Missing attribute", "match is about the claims of an issuer's tokens. Set issuer.")
	}
	c.checkTable(profile.Match, "match", profile)
	c.checkTable(profile.Values, "values", profile)
}

func (c *compiler) checkTable(table map[string]json.RawMessage, attribute string, profile *dsl.Profile) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if !json.Valid(table[name]) || !isScalarOrList(jsontree.Read(table[name])) {
			c.fail(profile.At(attribute), "Invalid value",
				"In %s, %q must be a text, a number, a boolean or a list of them. "+
					"To reach into an object, write a dotted name in quotes.", attribute, name)
		}
	}
}

func describeSignIn(profile *dsl.Profile, w *authority.Writer) {
	authority.ProfileIssuer.Write(w, profile.Issuer, profile.At("issuer"))
	for claim, wanted := range profile.Match {
		var choices []string
		for _, choice := range jsontree.Read(wanted).Items() {
			choices = append(choices, choice.Text)
		}
		slices.Sort(choices)
		authority.Match.Write(w, claim, slices.Compact(choices), profile.At("match"))
	}
	for name, value := range profile.Values {
		authority.ProfileValues.Write(w, name, value, profile.At("values"))
	}
}

// unmatchedClaims lists the claims of a profile's match that some claims do not meet.
func unmatchedClaims(profile *dsl.Profile, claims Claims) (unmatched []string) {
	for name, wanted := range profile.Match {
		held := heldValues(claims, name)
		isHeld := func(choice jsontree.Value) bool { return slices.Contains(held, choice.Text) }
		if !slices.ContainsFunc(jsontree.Read(wanted).Items(), isHeld) {
			unmatched = append(unmatched, name)
		}
	}
	return unmatched
}

// heldValues lists a claim's value, or its items, as text.
func heldValues(claims Claims, name string) (held []string) {
	value := claimValue(claims, name)
	if isScopeClaim(name) && value.Kind == jsontree.String {
		return strings.Split(value.Text, " ")
	}
	for _, item := range value.Items() {
		if item.IsScalar() {
			held = append(held, item.Text)
		}
	}
	return held
}

func isScopeClaim(name string) bool { return name == "scope" || name == "scp" }

// ProfilesFor lists the profiles that an issuer's user with some claims has. If there is none, scopes lists
// those of which any one would gain the user a profile.
func (c *Catalog) ProfilesFor(issuer *Issuer, claims Claims) (profiles, scopes []string) {
	for _, profile := range c.policy.Profiles {
		if profile.Issuer != issuer.Name || c.profile != nil && c.profile != profile {
			continue
		}
		switch unmatched := unmatchedClaims(profile, claims); {
		case len(unmatched) == 0:
			profiles = append(profiles, profile.Name)
		case len(unmatched) == 1 && isScopeClaim(unmatched[0]):
			for _, scope := range jsontree.Read(profile.Match[unmatched[0]]).Items() {
				scopes = append(scopes, scope.Text)
			}
		}
	}
	if profiles != nil {
		return profiles, nil
	}
	slices.Sort(scopes)
	return nil, slices.Compact(scopes)
}
