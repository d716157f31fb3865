package egress_test

import (
	"context"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/credential"
	"github.com/skrun/skrun/runtime/tool"
)

// client is a gate under test, and the request that it is next to send.
type client struct {
	egress.Config
	use     egress.Use
	request egress.Request
	gate    *egress.Gate
}

func newClient(entries ...string) *client {
	parsed := make([]allow.Entry, len(entries))
	for i, text := range entries {
		var err error
		parsed[i], err = allow.ParseEntry(text)
		Expect(err).NotTo(HaveOccurred())
	}
	limits := tool.Limits{Timeout: 30 * time.Second, MaxBytes: 1000, MaxRedirects: 3}
	return &client{
		Config:  egress.Config{Allow: allow.NewList(parsed...), RootCAs: fixtures.RootCAs(), Secrets: readSecret},
		use:     egress.Use{Limits: limits},
		request: egress.Request{Method: http.MethodGet},
	}
}

func sealed(entries ...string) (*client, *fixtures.Network) {
	c, network := newClient(entries...), fixtures.NewNetwork()
	DeferCleanup(network.Close)
	c.Network = network
	return c, network
}

func newServer() *fixtures.Server {
	server := fixtures.NewServer()
	DeferCleanup(server.Close)
	return server
}

// open starts a call.
func (c *client) open() *egress.Session {
	if c.gate == nil {
		c.gate = egress.New(c.Config)
		DeferCleanup(c.gate.Close)
	}
	return c.gate.Open(c.use)
}

// with adds a credential for apiOrigin.
func (c *client) with(auth dsl.Auth) *client {
	GinkgoHelper()
	compiled, diags := credential.Compile(&auth, new(dsl.Policy), []credential.Type{
		credential.Bearer, credential.Basic, credential.APIKey, credential.OAuth2, credential.Callback,
	})
	Expect(diags).To(BeEmpty())
	c.use.Auth = append(c.use.Auth, len(c.Credentials))
	grant := egress.Grant{Credential: compiled, Origins: []allow.URL{mustParse(apiOrigin)}}
	c.Credentials, c.Endpoints = append(c.Credentials, grant), append(c.Endpoints, compiled.Endpoints()...)
	return c
}

// fetch returns a result whose Text is the body.
func (c *client) fetch(raw string) tool.Result {
	ctx, cancel := context.WithTimeout(context.Background(), c.use.Limits.Timeout)
	defer cancel()
	request, session := c.request, c.open()
	var err *tool.Error
	if request.URL, err = c.gate.Check(raw); err != nil {
		return tool.Result{Error: err}
	}
	response, err := session.Do(ctx, request)
	if err != nil {
		return tool.Result{Error: err}
	}
	body, more, err := response.Read()
	result := response.Result()
	result.Text, result.Truncated = string(body), more
	if err != nil {
		result.Error = err
	}
	return result
}

func mustParse(raw string) allow.URL {
	GinkgoHelper()
	u, err := allow.Parse(raw)
	Expect(err).NotTo(HaveOccurred())
	return u
}

// secret refers to a secret whose value, for readSecret, is its name.
func secret(value string) dsl.Secret { return dsl.Secret{Env: value} }

func readSecret(reference dsl.Secret) (string, error) { return reference.Env, nil }

func failWith(code tool.Code) types.GomegaMatcher { return HaveField("Code()", code) }

func say(text string) types.GomegaMatcher { return And(failWith(""), HaveField("Text", text)) }

// raw answers with the given bytes and hangs up.
func raw(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = conn.Write([]byte(answer))
		conn.Close()
	}
}
