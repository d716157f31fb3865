package credential

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// OAuth2 is auth "oauth2": access tokens from the client credentials grant.
var OAuth2 = Type{
	Name: "oauth2", Required: []string{"token_url", "client_id", "client_secret"}, Optional: []string{"scopes"},
	New: newClientGrant,
}

func newClientGrant(auth *dsl.Auth) (extension.Credential, hcl.Diagnostics) {
	endpoint, err := allow.Parse(auth.TokenURL)
	if err == nil {
		_, err = allow.ParseEntry(endpoint.Origin())
	}
	if err != nil {
		return nil, hcl.Diagnostics{dsl.Errorf(auth.At("token_url"), "Invalid value", "Invalid token_url: %v.", err)}
	}
	secret := dsl.Value{Secret: auth.ClientSecret}
	return &clientGrant{endpoint: endpoint, id: auth.ClientID, secret: secret, scopes: auth.Scopes}, nil
}

type clientGrant struct {
	endpoint   allow.URL
	id, secret dsl.Value
	scopes     []string
}

// clientState is what one catalog keeps of a clientGrant.
type clientState struct {
	tokenCache
	// config remembers whether the endpoint wants the secret in a header or the body. Only a fetch uses
	// it, and there is one at a time.
	config *clientcredentials.Config
}

func (*clientGrant) Place() egress.Place                  { return authorization("Bearer") }
func (*clientGrant) Placeholder() string                  { return "<access token>" }
func (*clientGrant) Partition(tool.Caller) (string, bool) { return "", true }
func (*clientGrant) OnWire(standIns tool.StandIns) string { return standIns.Token }
func (g *clientGrant) Endpoints() []allow.URL             { return []allow.URL{g.endpoint} }

func (g *clientGrant) Describe(w *authority.Writer) authority.Use {
	const format = "a token from %s for %s of the client %s"
	text := fmt.Sprintf(format, g.endpoint, w.Reference(g.secret.Secret), w.Spell(g.id))
	return authority.Use{Text: text, Scopes: g.scopes}
}

func (g *clientGrant) state(session *egress.Session) *clientState {
	return egress.Kept(session, g, func() *clientState { return new(clientState) })
}

func (g *clientGrant) Attach(ctx context.Context, session *egress.Session, request *http.Request) error {
	token, err := g.state(session).get(ctx, session, g.endpoint, g.fetch)
	if err != nil {
		return err
	}
	return g.Place().Put(request, token)
}

func (g *clientGrant) Refused(session *egress.Session, token string, began time.Time) bool {
	return g.state(session).drop(token, began)
}

func (g *clientGrant) fetch(ctx context.Context, session *egress.Session) (*oauth2.Token, error) {
	id, idErr := session.Secret(g.id)
	secret, secretErr := session.Secret(g.secret)
	if err := errors.Join(idErr, secretErr); err != nil {
		return nil, err
	}
	state := g.state(session)
	if state.config == nil || state.config.ClientID != id || state.config.ClientSecret != secret {
		state.config = &clientcredentials.Config{
			ClientID: id, ClientSecret: secret, TokenURL: g.endpoint.String(), Scopes: g.scopes,
		}
	}
	return requestToken(ctx, session, state.config.Token)
}
