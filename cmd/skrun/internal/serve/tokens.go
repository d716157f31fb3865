package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

// door leads the holders of one token to their profile's office.
type door struct {
	// token is a hash, so that comparing takes the same time for any length. It is nil if none is needed.
	token   []byte
	catalog *runtime.Catalog
	office  *office
}

func hasToken(profile *dsl.Profile) bool { return !profile.Token.IsZero() }

func (g *generation) needsToken() bool { return g.doors[0].token != nil }

// openToAll gives the generation one door, to its whole catalog.
func (g *generation) openToAll() { g.doors = []door{{catalog: g.catalog}} }

// readTokens gives the generation a door for each profile that has a token. If no profile has one, it is open to all.
func (g *generation) readTokens(read func(dsl.Secret) (string, error)) error {
	profiles, only := g.catalog.Policy().Profiles, g.catalog.ProfileName()
	if !slices.ContainsFunc(profiles, hasToken) {
		g.openToAll()
		return nil
	}
	if read == nil {
		read = dsl.Secret.Read
	}
	var faults []error
	for _, profile := range profiles {
		if hasToken(profile) && (only == "" || only == profile.Name) {
			faults = append(faults, g.addDoor(profile, read))
		}
	}
	if faults == nil {
		return fmt.Errorf("the profile %q has no token while another has, so nobody could use it over HTTP; give it a token, or use --stdio", only)
	}
	return errors.Join(faults...)
}

func (g *generation) addDoor(profile *dsl.Profile, read func(dsl.Secret) (string, error)) error {
	if profile.Token.File != "" {
		g.files = append(g.files, string(profile.Token.File))
	}
	token, err := read(profile.Token)
	if err != nil {
		return fmt.Errorf("the token of the profile %q: %w", profile.Name, err)
	}
	if token = strings.TrimSpace(token); token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return fmt.Errorf("the token of the profile %q: %s must hold one line of text", profile.Name, profile.Token)
	}
	hash := sha256.Sum256([]byte(token))
	if other := g.doorOf(hash[:]); other != nil {
		return fmt.Errorf("the profiles %q and %q have the same token; give each its own", other.catalog.ProfileName(), profile.Name)
	}
	catalog, err := g.catalog.Profile(profile.Name)
	if err == nil {
		g.doors = append(g.doors, door{token: hash[:], catalog: catalog})
	}
	return err
}

// doorOf compares a hash with every door's, wherever it matches.
func (g *generation) doorOf(hash []byte) *door {
	found := -1
	for i := range g.doors {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash, g.doors[i].token), i, found)
	}
	if found < 0 {
		return nil
	}
	return &g.doors[found]
}

// officeFor returns the office that an Authorization header opens, or nil.
func (g *generation) officeFor(authorization string) *office {
	if !g.needsToken() {
		return g.doors[0].office
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	hash := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if door := g.doorOf(hash[:]); door != nil && strings.EqualFold(scheme, "Bearer") {
		return door.office
	}
	return nil
}
