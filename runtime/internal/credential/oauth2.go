package credential

import (
	"context"
	"net/http"
	"time"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/oauth2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// OAuth2 is auth "oauth2": access tokens from the client credentials grant.
var OAuth2 = Type{
	Name: "oauth2", Required: []string{"token_url", "client_id"}, Optional: clientAttributes, New: newClientGrant,
}

func newClientGrant(auth *dsl.Auth, _ *dsl.Policy) (extension.Credential, hcl.Diagnostics) {
	c, diags := newClient(auth)
	if diags != nil {
		return nil, diags
	}
	return &clientGrant{c}, nil
}

type clientGrant struct{ client }

func (*clientGrant) Partition(tool.Caller) (string, bool) { return "", true }

func (g *clientGrant) cache(session *egress.Session) *tokenCache {
	return egress.Kept(session, g, func() *tokenCache { return new(tokenCache) })
}

func (g *clientGrant) Attach(ctx context.Context, session *egress.Session, request *http.Request) error {
	fetch := func(ctx context.Context, toEndpoint *egress.Session) (*oauth2.Token, error) {
		return g.fetch(ctx, toEndpoint, nil)
	}
	token, err := g.cache(session).get(ctx, session, g.endpoint, fetch)
	if err != nil {
		return err
	}
	return g.Place().Put(request, token)
}

func (g *clientGrant) Refused(session *egress.Session, token string, began time.Time) bool {
	return g.cache(session).drop(token, began)
}
