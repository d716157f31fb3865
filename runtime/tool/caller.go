package tool

import (
	"strconv"
	"strings"
)

// Caller is who makes a call. The zero Caller is the process itself, with no profile.
type Caller struct {
	// Profile is the policy's profile that the caller has, or empty for all tools.
	Profile string
	// Subject names a person or a service within Issuer. Both are empty for a holder of a static token.
	// Issuer is the provider's URL, so that a caller stays the same when its block is renamed.
	Issuer, Subject string
	// Claims are what caller() refers to, after the profile's values. They are trusted as given.
	Claims Claims
	// Token is what the caller signed in with. It goes to a token exchange of Issuer, and nowhere else.
	Token Token
}

// Token is a caller's access token. It is not shown when it is printed or encoded.
type Token string

func (Token) String() string { return "[redacted]" }

// GoString hides the token from %#v.
func (t Token) GoString() string { return t.String() }

// MarshalText hides the token from JSON.
func (t Token) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Claims are the members of a token, or any that stand for them. A value is whatever encoding/json can
// write. They must not be changed once a call has them.
type Claims map[string]any

// Get returns a claim, or nil. A dotted name reaches into objects, unless a claim has exactly that name.
func (c Claims) Get(name string) any {
	if value, found := c[name]; found {
		return value
	}
	// The longest name is tried first, as one such as "https://example.com/app" holds dots of its own.
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name[:dot], '.') {
		switch object := c[name[:dot]].(type) {
		case map[string]any:
			return Claims(object).Get(name[dot+1:])
		case Claims:
			return object.Get(name[dot+1:])
		}
	}
	return nil
}

// Key is equal for two callers only if they may share what calls leave behind. A caller is its issuer
// and subject, or else its profile, or else the process.
func (c Caller) Key() string {
	switch {
	case c.Subject != "":
		return "subject:" + strconv.Quote(c.Issuer) + strconv.Quote(c.Subject)
	case c.Profile != "":
		return "profile:" + c.Profile
	}
	return "process"
}
