// Package signin verifies the access tokens of an OpenID provider.
package signin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	jsonv2 "github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	// clockSkew is how far the provider's clock may be from this one.
	clockSkew     = time.Minute
	maxTokenBytes = 32 << 10
	// maxCachedTokens bounds the verified tokens that are kept. Only those up to maxCachedBytes are.
	maxCachedTokens = 16_384
	maxCachedBytes  = 4 << 10
)

// algorithms are the asymmetric ones. With any other, whoever can check a token could also make one.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// ErrNoKeys says that a token could not be judged, because its issuer's keys could not be had.
var ErrNoKeys = errors.New("the issuer's keys cannot be fetched just now")

// User is the holder of a verified token.
type User struct {
	// Issuer is the name of the issuer block.
	Issuer string
	// Caller has no profile yet.
	Caller tool.Caller

	expires time.Time
	// keys checked the token. keysFetched tells whether they have been fetched anew since.
	keys        *keySet
	keysFetched time.Time
}

// isCurrent reports whether the token needs no new check. Keys that are fetched anew may lack the one that signed it.
func (u User) isCurrent(now time.Time) bool {
	return now.Before(u.expires) && now.Sub(u.keysFetched) < keyLifetime && u.keys.lastFetched().Equal(u.keysFetched)
}

// Verifier checks the tokens of a policy's issuers. It is safe for concurrent use.
type Verifier struct {
	issuers  []*keySet
	now      func() time.Time
	verified *lru.Cache[[sha256.Size]byte, User]
}

// NewVerifier returns a verifier with no issuers.
func NewVerifier(now func() time.Time) *Verifier {
	verified, _ := lru.New[[sha256.Size]byte, User](maxCachedTokens) // the size is positive
	return &Verifier{now: now, verified: verified}
}

// Trust adds an issuer, whose keys are fetched through a gate when they are first needed. It must
// not be called once the verifier is in use.
func (v *Verifier) Trust(issuer *dsl.Issuer, gate *egress.Gate, limits tool.Limits) {
	v.issuers = append(v.issuers, &keySet{issuer: issuer, gate: gate, limits: limits, now: v.now})
}

// InheritKeys takes over the keys that an earlier verifier has for the same providers. They count as old, so they
// are used only while they cannot be fetched anew. It must not be called once the verifier is in use.
func (v *Verifier) InheritKeys(earlier *Verifier) {
	for _, own := range v.issuers {
		for _, other := range earlier.issuers {
			if keys, _, _ := other.state(); keys != nil && other.issuer.URL == own.issuer.URL {
				own.keys = keys
			}
		}
	}
}

// Verify returns the holder of a token. An error that is not ErrNoKeys says why the token is refused,
// and repeats none of it.
func (v *Verifier) Verify(ctx context.Context, token string) (User, error) {
	if len(token) > maxTokenBytes {
		return User{}, fmt.Errorf("the token is longer than %d bytes", maxTokenBytes)
	}
	hash := sha256.Sum256([]byte(token))
	if user, cached := v.verified.Get(hash); cached && user.isCurrent(v.now()) {
		return user, nil
	}
	user, err := v.verify(ctx, token)
	if err == nil && len(token) <= maxCachedBytes {
		v.verified.Add(hash, user)
	}
	return user, err
}

func (v *Verifier) verify(ctx context.Context, token string) (User, error) {
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return User{}, errors.New("the token is not a JWT with an asymmetric signature")
	}
	// The claims choose the issuer before the signature is checked, so a stranger's token costs no request.
	payload := signed.UnsafePayloadWithoutVerification()
	var standard struct {
		Issuer    string           `json:"iss"`
		Audience  jwt.Audience     `json:"aud"`
		Expiry    *jwt.NumericDate `json:"exp"`
		NotBefore *jwt.NumericDate `json:"nbf"`
		// Bound names a key that the sender must prove to hold, as with DPoP or mutual TLS.
		Bound *struct{} `json:"cnf"`
	}
	if jsonv2.Unmarshal(payload, &standard) != nil { // it refuses a repeated name, and heeds case
		return User{}, errors.New("the token's claims are malformed")
	}
	i := slices.IndexFunc(v.issuers, func(keys *keySet) bool {
		return keys.issuer.URL == standard.Issuer && standard.Audience.Contains(keys.issuer.Audience)
	})
	switch now := v.now(); {
	case i < 0:
		return User{}, errors.New("the token is from another issuer, or for another audience")
	case standard.Bound != nil:
		return User{}, errors.New("the token is bound to a key, and only bearer tokens are taken")
	case standard.Expiry == nil:
		return User{}, errors.New("the token has no expiry")
	case !now.Before(standard.Expiry.Time().Add(clockSkew)):
		return User{}, errors.New("the token has expired")
	case standard.NotBefore != nil && now.Add(clockSkew).Before(standard.NotBefore.Time()):
		return User{}, errors.New("the token is not valid yet")
	}
	keys := v.issuers[i]
	user := User{
		Issuer: keys.issuer.Name, expires: standard.Expiry.Time().Add(clockSkew),
		keys: keys, keysFetched: keys.lastFetched(),
	}
	if err := keys.checkSignature(ctx, signed); err != nil {
		return User{}, err
	}
	user.Caller, err = callerOf(keys.issuer, payload)
	user.Caller.Token = tool.Token(token)
	return user, err
}

// callerOf reads a verified token's claims. It leaves out an email that the user could have chosen, so that
// nothing can match it, send it or take it for the subject.
func callerOf(issuer *dsl.Issuer, payload []byte) (tool.Caller, error) {
	caller := tool.Caller{Issuer: issuer.URL}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if err := decoder.Decode(&caller.Claims); err != nil {
		return caller, errors.New("the token's claims are malformed")
	}
	if !issuer.TrustEmail && !HasVerifiedEmail(caller.Claims) {
		delete(caller.Claims, "email")
	}
	caller.Subject = Subject(issuer.SubjectClaim, caller.Claims)
	if caller.Subject == "" {
		return caller, fmt.Errorf("the token has no %s that can be trusted as its subject", issuer.SubjectClaim)
	}
	return caller, nil
}

// HasVerifiedEmail reports whether the provider vouches for a token's email.
func HasVerifiedEmail(claims tool.Claims) bool {
	return isTrue(claims["email_verified"]) || isTrue(claims["xms_edov"])
}

// isTrue also takes the text that some providers write in place of the boolean.
func isTrue(claim any) bool { return claim == true || claim == "true" }

// Subject returns a claim that is a text or a number, or else "".
func Subject(name string, claims tool.Claims) string {
	switch subject := claims.Get(name).(type) {
	case string:
		return subject
	case json.Number:
		return subject.String()
	}
	return ""
}
