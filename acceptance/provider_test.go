package acceptance_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"
)

const (
	// agentClient is what users sign in to. The provider makes a client's id the audience of its tokens.
	agentClient  = "agent"
	clientSecret = "a-secret-of-the-clients"
	redirectURL  = "http://127.0.0.1/signed-in" // never requested: the stand-in for a browser stops there
)

// provider is zitadel's OpenID provider on a loopback port. A user's team is the part of the name before a dash.
type provider struct {
	*storage.Storage
	url       string
	key       atomic.Pointer[signingKey]
	down      atomic.Bool
	exchanges atomic.Int64
}

type signingKey struct {
	id      string
	private *rsa.PrivateKey
}

func (k *signingKey) ID() string                                { return k.id }
func (k *signingKey) Key() any                                  { return k.private }
func (*signingKey) SignatureAlgorithm() jose.SignatureAlgorithm { return jose.RS256 }

type publicKey struct{ *signingKey }

func (k publicKey) Key() any                         { return &k.private.PublicKey }
func (publicKey) Algorithm() jose.SignatureAlgorithm { return jose.RS256 }
func (publicKey) Use() string                        { return "sig" }

var rsaKeys = sync.OnceValue(func() (keys [2]*rsa.PrivateKey) {
	for i := range keys {
		keys[i], _ = rsa.GenerateKey(rand.Reader, 2048) // it fails only for a size that is too small
	}
	return keys
})

// anyUser has every name, with itself as the password. The example's storage lets only admins exchange tokens.
type anyUser struct{}

func (anyUser) GetUserByID(id string) *storage.User {
	return &storage.User{ID: id, Username: id, Password: id, IsAdmin: true}
}
func (u anyUser) GetUserByUsername(name string) *storage.User { return u.GetUserByID(name) }
func (anyUser) ExampleClientID() string                       { return "service" }

type jwtClient struct{ op.Client }

func (jwtClient) AccessTokenType() op.AccessTokenType { return op.AccessTokenTypeJWT }

func startProvider() *provider {
	p := &provider{Storage: storage.NewStorageWithClients(anyUser{}, map[string]*storage.Client{
		agentClient: storage.WebClient(agentClient, clientSecret, redirectURL),
		"skrun":     storage.WebClient("skrun", clientSecret),
	})}
	p.key.Store(&signingKey{"first", rsaKeys()[0]})
	server := httptest.NewUnstartedServer(nil)
	p.url = "http://" + server.Listener.Addr().String()
	handler, err := op.NewProvider(&op.Config{CodeMethodS256: true}, p, op.StaticIssuer(p.url), op.WithAllowInsecure())
	Expect(err).NotTo(HaveOccurred())
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, r)
	})
	server.Start()
	DeferCleanup(server.Close)
	return p
}

func (p *provider) SigningKey(context.Context) (op.SigningKey, error) { return p.key.Load(), nil }

func (p *provider) KeySet(context.Context) ([]op.Key, error) {
	return []op.Key{publicKey{p.key.Load()}}, nil
}

func (p *provider) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	client, err := p.Storage.GetClientByClientID(ctx, id)
	return jwtClient{client}, err
}

func (*provider) GetPrivateClaimsFromScopes(_ context.Context, user, _ string, _ []string) (map[string]any, error) {
	team, _, _ := strings.Cut(user, "-")
	return map[string]any{"groups": []string{team}}, nil
}

func (p *provider) CreateTokenExchangeRequest(context.Context, op.TokenExchangeRequest) error {
	p.exchanges.Add(1)
	return nil
}

// token signs what the provider would give a user, with some claims changed.
func (p *provider) token(user string, changes map[string]any) string {
	return p.tokenSignedBy(p.key.Load(), user, changes)
}

func (p *provider) tokenSignedBy(key *signingKey, user string, changes map[string]any) string {
	claims, _ := p.GetPrivateClaimsFromScopes(context.Background(), user, "", nil)
	maps.Copy(claims, map[string]any{
		"iss": p.url, "aud": agentClient, "sub": user, "jti": rand.Text(), "exp": time.Now().Add(time.Hour).Unix(),
	})
	maps.Copy(claims, changes)
	signer, err := op.SignerFromKey(key)
	Expect(err).NotTo(HaveOccurred())
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	Expect(err).NotTo(HaveOccurred())
	return token
}

// signInAs is the official client's OAuth flow, with a user at the browser. It is told nothing of the provider.
func (p *provider) signInAs(user string) auth.OAuthHandler {
	atBrowser := func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		login, err := redirectFrom(ctx, args.URL)
		if err != nil {
			return nil, err
		}
		id := login.URL.Query().Get("authRequestID")
		if err := p.CheckUsernamePassword(user, user, id); err != nil {
			return nil, err
		}
		back, err := redirectFrom(ctx, p.url+"/authorize/callback?id="+id)
		if err != nil {
			return nil, err
		}
		query := back.URL.Query()
		return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: &oauthex.ClientCredentials{
			ClientID: agentClient, ClientSecretAuth: &oauthex.ClientSecretAuth{ClientSecret: clientSecret},
		},
		RedirectURL: redirectURL, AuthorizationCodeFetcher: atBrowser,
	})
	Expect(err).NotTo(HaveOccurred())
	return handler
}

// redirectFrom returns the request that a page redirects to, without making it.
func redirectFrom(ctx context.Context, address string) (next *http.Request, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	browser := http.Client{CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		next = r
		return http.ErrUseLastResponse
	}}
	response, err := browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if next == nil {
		return nil, errors.New("the provider answered " + response.Status)
	}
	return next, nil
}
