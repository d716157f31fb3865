package serve

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime"
)

// denial is why a request has no caller.
type denial struct {
	refusal
	detail string
	// oauthError is the challenge's error code (RFC 6750), or empty.
	oauthError string
	// scopes, if any, take the place of those that the issuers ask for.
	scopes []string
}

// authorize returns the caller that a request's token stands for just now, or refuses the request.
// The profile is the one that the request's path chooses, or empty.
func (t *httpTransport) authorize(w http.ResponseWriter, r *http.Request, profile string) *caller {
	current := t.current.Load()
	c, denied := current.authenticate(r, profile)
	if denied == nil {
		return c
	}
	switch {
	case denied.refusal == refusedToken || denied.oauthError != "":
		w.Header().Set("WWW-Authenticate", current.challenge(r, profile, denied))
	case denied.refusal == refusedNoKeys:
		w.Header().Set("Retry-After", "10")
	}
	t.refuse(w, denied.refusal, "%s", denied.detail)
	return nil
}

// authenticate tries the static tokens first, so that their holders never wait for a provider.
func (g *generation) authenticate(r *http.Request, profile string) (*caller, *denial) {
	authorization := first(r.Header, "Authorization")
	c := g.identify(authorization)
	switch {
	case c != nil && (profile == "" || profile == c.server.name):
		return c, nil
	case c != nil && !g.needsToken():
		return nil, &denial{refusal: refusedRoute, detail: "a path can choose a profile only where callers have tokens"}
	case c != nil:
		return nil, notInProfile(profile)
	case len(g.resources) == 0:
		const detail = "send a profile's token in the header Authorization: Bearer TOKEN"
		return nil, &denial{refusal: refusedToken, detail: detail}
	}
	token := bearerToken(authorization)
	if token == "" {
		const detail = "sign in, and send the access token in the header Authorization: Bearer TOKEN"
		return nil, &denial{refusal: refusedToken, detail: detail}
	}
	user, err := g.catalog.SignIn(r.Context(), token)
	switch {
	case errors.Is(err, runtime.ErrNoKeys):
		return nil, &denial{refusal: refusedNoKeys, detail: err.Error()}
	case err != nil:
		return nil, &denial{refusal: refusedToken, detail: err.Error(), oauthError: "invalid_token"}
	}
	return g.chooseProfile(user, profile)
}

// chooseProfile gives a user the profile that the path names, or else the only one that fits.
func (g *generation) chooseProfile(user runtime.SignedIn, chosen string) (*caller, *denial) {
	denied := &denial{refusal: refusedProfile, detail: "the token is valid, but it fits no profile"}
	if chosen != "" {
		denied, user.Profiles, user.Scopes = notInProfile(chosen), nil, nil
		if served := g.byName[chosen]; served != nil {
			user.Profiles, user.Scopes = served.catalog.ProfilesFor(user.Issuer, user.Caller.Claims)
		}
	}
	switch {
	case len(user.Profiles) == 1:
		c, err := g.byName[user.Profiles[0]].as(user.Caller)
		if err == nil {
			return c, nil
		}
		denied.detail = err.Error()
	case len(user.Profiles) > 1:
		denied.detail = fmt.Sprintf("the token fits the profiles %s; choose one with /mcp/NAME or /v1/profiles/NAME/tools",
			strings.Join(user.Profiles, ", "))
	case len(user.Scopes) > 0:
		denied.detail += "; it needs the scope " + strings.Join(user.Scopes, " or ")
		denied.oauthError, denied.scopes = "insufficient_scope", slices.Concat(user.Issuer.Scopes, user.Scopes)
	}
	return nil, denied
}

// stillAdmits reports whether a caller of an earlier generation keeps its profile in this one. It does not ask
// whether a user's token has expired: clients renew theirs without reopening a stream, and some give up a session
// whose stream keeps ending.
func (g *generation) stillAdmits(c *caller) bool {
	served, user := g.byName[c.server.name], c.catalog.Caller()
	switch {
	case served == nil:
		return false
	case user.Token == "" && c.tokenHash == nil:
		return !g.needsToken()
	case user.Token == "":
		return bytes.Equal(c.tokenHash, served.tokenHash)
	}
	return slices.ContainsFunc(g.catalog.Issuers(), func(issuer *runtime.Issuer) bool {
		profiles, _ := served.catalog.ProfilesFor(issuer, user.Claims)
		return issuer.URL == user.Issuer && isForAudience(user.Claims, issuer.Audience) && profiles != nil
	})
}

func isForAudience(claims runtime.Claims, audience string) bool {
	list, _ := claims["aud"].([]any)
	return claims["aud"] == audience || slices.Contains(list, any(audience))
}

// notInProfile reads the same whether or not the profile exists.
func notInProfile(name string) *denial {
	return &denial{refusal: refusedProfile, detail: fmt.Sprintf("the token does not fit the profile %.100q", name)}
}

// bearerToken is the token of an Authorization header, or empty if its scheme is another.
func bearerToken(authorization string) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// splitProfile takes the profile that a path chooses out of it, and leaves the route.
func splitProfile(path string) (route, profile string) {
	if name, found := strings.CutPrefix(path, "/mcp/"); found {
		if name = strings.TrimSuffix(name, "/"); !strings.Contains(name, "/") {
			return "/mcp", name
		}
	}
	if rest, found := strings.CutPrefix(path, "/v1/profiles/"); found {
		if name, route, _ := strings.Cut(rest, "/"); name != "" {
			return "/v1/" + route, name
		}
	}
	return path, ""
}
