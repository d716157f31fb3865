package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/skrun/skrun/dsl"
)

// minTokenChars keeps out a token that could be guessed, as nothing slows a guesser down.
const minTokenChars = 16

func hasToken(profile *dsl.Profile) bool { return !profile.Token.IsZero() }

func (g *generation) needsToken() bool { return g.profiles[0].tokenHash != nil }

// readTokens offers each profile that has a token. If none has one, the whole catalog is open to all.
func (g *generation) readTokens(read func(dsl.Secret) (string, error)) error {
	profiles, only := g.catalog.Policy().Profiles, g.catalog.ProfileName()
	if !slices.ContainsFunc(profiles, hasToken) && len(g.catalog.Issuers()) == 0 {
		return g.addProfile(g.catalog, nil)
	}
	if read == nil {
		read = dsl.Secret.Read
	}
	var faults []error
	for _, profile := range profiles {
		if hasToken(profile) && (only == "" || only == profile.Name) {
			faults = append(faults, g.readToken(profile, read))
		}
	}
	if faults == nil {
		return fmt.Errorf("the profile %q has no token while another has, so nobody could use it over HTTP; "+
			"give it a token, or use --stdio", only)
	}
	return errors.Join(faults...)
}

func (g *generation) readToken(profile *dsl.Profile, read func(dsl.Secret) (string, error)) error {
	if profile.Token.File != "" {
		g.files = append(g.files, string(profile.Token.File))
	}
	token, err := read(profile.Token)
	if err != nil {
		return fmt.Errorf("the token of the profile %q: %w", profile.Name, err)
	}
	token = strings.TrimSpace(token)
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return fmt.Errorf("the token of the profile %q: %s must hold one line of text", profile.Name, profile.Token)
	}
	if utf8.RuneCountInString(token) < minTokenChars {
		return fmt.Errorf("the token of the profile %q: %s must hold at least %d characters; "+
			"make one with openssl rand -hex 32",
			profile.Name, profile.Token, minTokenChars)
	}
	hash := sha256.Sum256([]byte(token))
	if other := g.profileWithToken(hash[:]); other != nil {
		return fmt.Errorf("the profiles %q and %q have the same token; give each its own",
			other.catalog.ProfileName(), profile.Name)
	}
	catalog, err := g.catalog.Profile(profile.Name)
	if err != nil {
		return err
	}
	return g.addProfile(catalog, hash[:])
}

// profileWithToken compares a hash with every profile's, so that its time does not tell which matched.
func (g *generation) profileWithToken(hash []byte) *servedProfile {
	found := -1
	for i, profile := range g.profiles {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash, profile.tokenHash), i, found)
	}
	if found < 0 {
		return nil
	}
	return g.profiles[found]
}

// identify returns the caller that an Authorization header stands for, or nil.
func (g *generation) identify(authorization string) *caller {
	if !g.needsToken() {
		return g.profiles[0].tokenHolder
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	hash := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if profile := g.profileWithToken(hash[:]); profile != nil && strings.EqualFold(scheme, "Bearer") {
		return profile.tokenHolder
	}
	return nil
}
