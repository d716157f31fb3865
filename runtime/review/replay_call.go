package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// loggedCall is what a replay reads of an audit line.
type loggedCall struct {
	ID        string                     `json:"id"`
	Time      string                     `json:"time"`
	Event     string                     `json:"event"`
	Tool      string                     `json:"tool"`
	Profile   string                     `json:"profile"`
	Caller    string                     `json:"caller"`
	Issuer    string                     `json:"issuer"`
	Policy    string                     `json:"policy"`
	Method    string                     `json:"method"`
	Status    int                        `json:"status"`
	Error     tool.Code                  `json:"error"`
	Approval  string                     `json:"approval"`
	Arguments json.RawMessage            `json:"arguments"`
	Claims    map[string]json.RawMessage `json:"claims"`
	// EmailUnverified is set if the caller's email counts only with trust_email.
	EmailUnverified bool `json:"email_unverified"`
}

// circumstances are the refusals that follow from more than the policy and the call.
var circumstances = map[tool.Code]string{
	tool.RateLimited:        "how many other calls had been made",
	tool.AddressNotAllowed:  "the addresses that the host resolved to",
	tool.RedirectNotAllowed: "where the server redirected",
	tool.TooManyRedirects:   "where the server redirected",
	tool.RobotsDisallowed:   "the site's robots.txt",
	tool.AuditFailed:        "whether the audit log could be written",
	tool.AuthFailed:         "whether the credential could be had",
}

// decision is what became of the call. If it was refused by circumstance, that is named.
func (c *loggedCall) decision() (_ Decision, circumstance string) {
	byPolicy := []tool.Code{
		tool.UnknownTool, tool.InvalidArguments, tool.DomainNotAllowed, tool.ValueNotKnown, tool.BudgetExceeded,
	}
	isRedirect := c.Error == tool.RedirectNotAllowed || c.Error == tool.TooManyRedirects
	switch {
	case c.Approval == "person" || c.Error == tool.ApprovalRequired:
		return Asked, ""
	case c.Error == "" || c.Status != 0 && !isRedirect:
		return Allowed, ""
	case slices.Contains(byPolicy, c.Error):
		return Refused, ""
	case c.Method == "" && (c.Error == tool.AuthFailed || c.Error == tool.TooLarge):
		return Refused, ""
	case circumstances[c.Error] != "":
		return Refused, circumstances[c.Error]
	}
	return Allowed, ""
}

func (c *loggedCall) replay(catalog *runtime.Catalog) Replayed {
	r := Replayed{ID: c.ID, Time: c.Time, Tool: c.Tool, Profile: c.Profile, Caller: c.Caller}
	var circumstance string
	r.Was, circumstance = c.decision()
	c.applyEmailTrust(catalog)
	view, unrecorded, err := c.viewIn(catalog)
	var unchecked []string
	if err != nil {
		r.Now, r.Reason = Refused, err.Error()
	} else {
		unchecked = c.judge(view, &r)
		unrecorded = append(unrecorded, c.unrecordedValues(view)...)
	}
	if fitting, _ := c.profilesIn(catalog); len(fitting) > 1 {
		unchecked = append(unchecked, "whether the client's URL chose one of the profiles "+strings.Join(fitting, ", "))
	}
	// What was not checked could only make the verdict stricter. Under the same policy it would go as it did.
	isOpen := !r.Now.isStricterThan(r.Was) && r.Now != Refused
	if isOpen && (r.Was != r.Now || c.Policy != catalog.Digest()) {
		r.DependsOn = unchecked
	}
	slices.Sort(unrecorded)
	for _, name := range slices.Compact(unrecorded) {
		r.DependsOn = append(r.DependsOn, fmt.Sprintf("the claim %q", name))
	}
	if r.Was == r.Now {
		return r
	}
	if circumstance != "" {
		r.DependsOn = append(r.DependsOn, circumstance)
	}
	if bytes.Contains(c.Arguments, []byte("[redacted]")) && !strings.HasPrefix(r.Reason, string(tool.UnknownTool)) &&
		r.Now != Asked && err == nil {
		r.DependsOn = append(r.DependsOn, "an argument that was redacted")
	}
	return r
}

// judge notes what a view does with the call, and returns what it could not check.
func (c *loggedCall) judge(view *runtime.Catalog, r *Replayed) (unchecked []string) {
	arguments := c.Arguments
	var text string
	if json.Unmarshal(arguments, &text) == nil { // They were no JSON object.
		arguments = json.RawMessage(text)
	}
	preview := view.Preview(c.Tool, arguments)
	if preview.At.Filename != "" {
		r.Rule = dsl.Place(preview.At)
	}
	switch {
	case preview.Result.Error != nil:
		r.Now, r.Reason = Refused, fmt.Sprintf("%s: %s", preview.Result.Code(), preview.Result.Error.Detail)
	case c.lacksToken(view):
		r.Now, r.Reason = Refused, "AUTH_FAILED: this tool acts as its caller, who had not signed in with its issuer"
	case preview.Asks:
		r.Now, r.Reason = Asked, strings.Join(preview.Reasons, "; ")
	default:
		r.Now = Allowed
	}
	return preview.Unchecked
}

func (c *loggedCall) lacksToken(view *runtime.Catalog) bool {
	t := view.Tool(c.Tool)
	if t == nil {
		return false
	}
	issuer := view.ExchangesTokensOf(t)
	if issuer == nil {
		return false
	}
	own := profileOf(view).Issuer
	return issuer.URL != c.Issuer || own != "" && own != issuer.Name
}

// viewIn returns the view that the call's caller would now have. A user who signed in keeps the logged profile
// if it still fits, and else gets the only one that does. It lists the claims that might have made another choice.
func (c *loggedCall) viewIn(catalog *runtime.Catalog) (_ *runtime.Catalog, unrecorded []string, err error) {
	caller := runtime.Caller{Profile: c.Profile, Issuer: c.Issuer, Subject: c.Caller, Claims: c.claims()}
	fitting, lacking := c.profilesIn(catalog)
	if c.Issuer != "" && !slices.Contains(fitting, c.Profile) {
		if len(fitting) != 1 {
			return nil, lacking, fmt.Errorf("the caller's token no longer fits the profile %q", c.Profile)
		}
		caller.Profile, unrecorded = fitting[0], lacking
	}
	view, err := catalog.As(caller)
	return view, unrecorded, err
}

func (c *loggedCall) claims() runtime.Claims {
	claims := runtime.Claims{}
	for name, value := range c.Claims {
		claims[name] = value
	}
	return claims
}

// profilesIn lists the profiles that a user who signed in would now fit, and the unrecorded claims that might add more.
func (c *loggedCall) profilesIn(catalog *runtime.Catalog) (fitting, unrecorded []string) {
	for _, issuer := range catalog.Issuers() {
		if issuer.URL == c.Issuer {
			profiles, _ := catalog.ProfilesFor(issuer, c.claims())
			fitting = append(fitting, profiles...)
			unrecorded = append(unrecorded, unrecordedMatches(catalog, issuer, c.claims())...)
		}
	}
	return fitting, unrecorded
}

// profileOf returns the block of a view's profile, or an empty one if the view has no profile.
func profileOf(view *runtime.Catalog) *dsl.Profile {
	for _, profile := range view.Policy().Profiles {
		if profile.Name == view.ProfileName() {
			return profile
		}
	}
	return new(dsl.Profile)
}

// unrecordedMatches lists the claims that the log lacks, and with which the caller might fit one of an issuer's
// profiles. A profile that a recorded claim rules out adds none.
func unrecordedMatches(catalog *runtime.Catalog, issuer *runtime.Issuer, recorded runtime.Claims) (names []string) {
	for _, profile := range catalog.Policy().Profiles {
		var lacking []string
		atBest := maps.Clone(recorded)
		for name, wanted := range profile.Match {
			if recorded[name] == nil {
				lacking = append(lacking, name)
				atBest[name] = wanted
			}
		}
		if fitting, _ := catalog.ProfilesFor(issuer, atBest); slices.Contains(fitting, profile.Name) {
			names = append(names, lacking...)
		}
	}
	return names
}

// applyEmailTrust makes an unverified email what the policy at hand would make of it.
func (c *loggedCall) applyEmailTrust(catalog *runtime.Catalog) {
	if !c.EmailUnverified || c.Claims == nil || c.Policy == catalog.Digest() {
		return
	}
	trustsEmail := func(issuer *runtime.Issuer) bool { return issuer.URL == c.Issuer && issuer.TrustEmail }
	switch {
	case !slices.ContainsFunc(catalog.Issuers(), trustsEmail):
		c.Claims["email"] = json.RawMessage("null")
	case string(c.Claims["email"]) == "null": // The old policy may have dropped one that now counts.
		delete(c.Claims, "email")
	}
}

// unrecordedValues lists the claims that the call's tool needs, and that the log says nothing of.
func (c *loggedCall) unrecordedValues(view *runtime.Catalog) []string {
	t := view.Tool(c.Tool)
	if t == nil || c.Claims == nil || len(t.CallerValues) == 0 {
		return nil
	}
	values := profileOf(view).Values
	return slices.DeleteFunc(slices.Clone(t.CallerValues), func(name string) bool {
		return c.Claims[name] != nil || values[name] != nil
	})
}
