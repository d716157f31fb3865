package runtime

import (
	"context"

	"github.com/skrun/skrun/runtime/internal/signin"
	"github.com/skrun/skrun/runtime/tool"
)

// ErrNoKeys says that a token could not be judged, because its issuer's keys could not be had.
var ErrNoKeys = signin.ErrNoKeys

// SignedIn is the holder of a valid token.
type SignedIn struct {
	Issuer *Issuer
	// Caller has no profile yet. Give it one of Profiles, and pass it to As.
	Caller Caller
	// Profiles lists those that the token fits. If there is none, Scopes lists those of which any
	// one would gain it a profile.
	Profiles, Scopes []string
}

// SignIn verifies an access token of one of the policy's issuers. Any error but ErrNoKeys means that
// the token is refused, and may be shown to its sender.
func (c *Catalog) SignIn(ctx context.Context, token string) (SignedIn, error) {
	user, err := c.verifier().Verify(ctx, token)
	if err != nil {
		return SignedIn{}, err
	}
	signedIn := SignedIn{Issuer: c.issuerNamed(user.Issuer), Caller: user.Caller}
	signedIn.Profiles, signedIn.Scopes = c.ProfilesFor(signedIn.Issuer, user.Caller.Claims)
	return signedIn, nil
}

// InheritKeys lets users go on signing in if a catalog replaces an earlier one while their provider is down.
// Call it before the first SignIn.
func (c *Catalog) InheritKeys(earlier *Catalog) {
	if len(c.issuers) > 0 && len(earlier.issuers) > 0 {
		c.verifier().InheritKeys(earlier.verifier())
	}
}

func (p *compiled) newVerifier(live *connections) *signin.Verifier {
	verifier := signin.NewVerifier(live.state.Now)
	for _, issuer := range p.issuers {
		verifier.Trust(issuer.Issuer, live.gates[issuer.block.Name], tool.Limits(issuer.block.Limits))
	}
	return verifier
}
