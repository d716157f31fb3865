package runtime_test

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
)

func newSigningKey(id string) jose.JSONWebKey {
	_, private, err := ed25519.GenerateKey(nil)
	Expect(err).NotTo(HaveOccurred())
	return jose.JSONWebKey{Key: private, KeyID: id, Algorithm: string(jose.EdDSA)}
}

var _ = Describe("signing in", func() {
	const issuer = "https://login.example.com"
	start := time.Unix(1_800_000_000, 0)
	var elapsed atomic.Int64
	var network *fixtures.Network
	var login *fixtures.Server
	var key jose.JSONWebKey
	var catalog *runtime.Catalog

	discover := func(name, keysURL string) {
		document := fmt.Sprintf(`{"issuer":%q,"jwks_uri":%q}`, name, keysURL)
		login.Route("GET /.well-known/openid-configuration", fixtures.JSON(document))
	}
	publish := func(key jose.JSONWebKey) {
		public, _ := json.Marshal(key.Public())
		login.Route("GET /keys", fixtures.JSON(`{"keys":[{"kty":"unheard-of"},`+string(public)+`]}`))
	}
	sign := func(key jose.JSONWebKey, changes runtime.Claims) string {
		claims := map[string]any{
			"iss": issuer, "aud": []string{"a", "https://tools.example.com/mcp"}, "sub": "u1", "scope": "crm:write",
			"exp": start.Unix() + 7200, "email": "u1@example.com",
		}
		maps.Copy(claims, changes)
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
		Expect(err).NotTo(HaveOccurred())
		token, err := jwt.Signed(signer).Claims(claims).Serialize()
		Expect(err).NotTo(HaveOccurred())
		return token
	}
	signIn := func(token string) (runtime.SignedIn, error) { return catalog.SignIn(context.Background(), token) }

	BeforeEach(func() {
		elapsed.Store(0)
		network, key = fixtures.NewNetwork(), newSigningKey("first")
		DeferCleanup(network.Close)
		login = network.Host("login.example.com")
		discover(issuer, issuer+"/keys")
		publish(key)
		now := func() time.Time { return start.Add(time.Duration(elapsed.Load())) }
		var err error
		catalog, err = compileCRM(crmPolicy, runtime.Options{Network: network, RootCAs: fixtures.RootCAs(), Now: now})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(catalog.Close)
	})

	It("gives the caller and its profiles, with one fetch of the keys for many at once", func() {
		var callers sync.WaitGroup
		for i := range 20 {
			token := sign(key, runtime.Claims{"sub": i})
			callers.Go(func() {
				defer GinkgoRecover()
				Expect(signIn(token)).To(And(HaveField("Profiles", []string{"scoped"}),
					HaveField("Caller.Issuer", issuer), HaveField("Caller.Subject", strconv.Itoa(i))))
			})
		}
		callers.Wait()
		Expect(login.Requests()).To(HaveLen(2))
	})

	DescribeTable("refuses a token", func(changes runtime.Claims, reason string) {
		Expect(signIn(sign(key, changes))).Error().To(MatchError(ContainSubstring(reason)))
	},
		Entry(nil, runtime.Claims{"exp": start.Unix() - 61}, "expired"),
		Entry(nil, runtime.Claims{"exp": nil}, "no expiry"),
		Entry(nil, runtime.Claims{"nbf": start.Unix() + 61}, "not valid yet"),
		Entry(nil, runtime.Claims{"aud": "https://tools.example.com"}, "another audience"),
		Entry(nil, runtime.Claims{"iss": issuer + "/"}, "another issuer"),
		Entry(nil, runtime.Claims{"cnf": map[string]string{"jkt": "a"}}, "bound to a key"),
		Entry(nil, runtime.Claims{"sub": ""}, "no sub"),
	)

	It("allows for a minute of skew, and does not keep a token past that", func() {
		token := sign(key, runtime.Claims{"exp": start.Unix() - 59, "nbf": start.Unix() + 59})
		Expect(signIn(token)).Error().NotTo(HaveOccurred())
		elapsed.Add(int64(2 * time.Second))
		Expect(signIn(token)).Error().To(MatchError(ContainSubstring("expired")))
	})

	It("refuses a token that is unsigned, or signed with another key or a shared one", func() {
		parts := strings.Split(sign(key, nil), ".")
		unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + "."
		shared := jose.JSONWebKey{Key: []byte(key.Public().Key.(ed25519.PublicKey)), KeyID: "first", Algorithm: "HS256"}
		for _, token := range []string{"", unsigned, sign(shared, nil), sign(newSigningKey("first"), nil)} {
			Expect(signIn(token)).Error().To(MatchError(ContainSubstring("sign")))
		}
	})

	DescribeTable("keeps an email only if it is verified", func(changes runtime.Claims, kept bool) {
		user, err := signIn(sign(key, changes))
		Expect(err).NotTo(HaveOccurred())
		Expect(user.Caller.Claims["email"] != nil).To(Equal(kept))
	},
		Entry(nil, nil, false), Entry(nil, runtime.Claims{"email_verified": false}, false),
		Entry(nil, runtime.Claims{"email_verified": true}, true), Entry(nil, runtime.Claims{"xms_edov": true}, true),
	)

	It("fetches the keys for an unknown id, at most every ten seconds", func() {
		Expect(signIn(sign(key, nil))).Error().NotTo(HaveOccurred())
		next := newSigningKey("second")
		for range 5 {
			Expect(signIn(sign(next, nil))).Error().To(HaveOccurred())
		}
		Expect(login.Requests()).To(HaveLen(4))
		publish(next)
		elapsed.Add(int64(10 * time.Second))
		Expect(signIn(sign(next, nil))).Error().NotTo(HaveOccurred())
	})

	It("drops a withdrawn key within the hour, but keeps the old keys while the provider is down", func() {
		Expect(signIn(sign(key, nil))).Error().NotTo(HaveOccurred())
		next := newSigningKey("second")
		publish(next)
		elapsed.Add(int64(time.Hour))
		Expect(signIn(sign(key, runtime.Claims{"sub": "u2"}))).Error().To(MatchError(ContainSubstring("not signed")))
		login.Route("GET /keys", fixtures.Response{Status: 500})
		elapsed.Add(int64(time.Hour))
		Expect(signIn(sign(next, nil))).Error().NotTo(HaveOccurred())
	})

	DescribeTable("refuses a verified token once its key is withdrawn", func(refetch func(tokenOfNewKey string)) {
		token, next := sign(key, nil), newSigningKey("second")
		for range 2 {
			Expect(signIn(token)).Error().NotTo(HaveOccurred())
		}
		publish(next)
		refetch(sign(next, nil))
		Expect(signIn(token)).Error().To(MatchError(ContainSubstring("not signed")))
	},
		Entry("after an hour", func(string) { elapsed.Add(int64(time.Hour)) }),
		Entry("after a token of the new key", func(token string) {
			elapsed.Add(int64(time.Second))
			Expect(signIn(token)).Error().NotTo(HaveOccurred())
		}),
	)

	DescribeTable("has no keys, and asks no other host, if discovery", func(name, keysURL string) {
		other := network.Host("other.example.com")
		discover(name, keysURL)
		Expect(signIn(sign(key, nil))).Error().To(MatchError(runtime.ErrNoKeys))
		Expect(other.Traffic()).To(BeEmpty())
	},
		Entry("names another origin for them", issuer, "https://other.example.com/keys"),
		Entry("names another issuer", "https://other.example.com", issuer+"/keys"),
	)
})
