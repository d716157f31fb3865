package tool

import "strconv"

// Caller is who makes a call. The zero Caller is the process itself, with no profile.
type Caller struct {
	// Profile is the policy's profile that the caller has, or empty for all tools.
	Profile string
	// Subject names a person or a service within Issuer. Both are empty for a holder of a static token.
	Issuer, Subject string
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
