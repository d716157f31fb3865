package runtime_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
)

// FuzzToken holds that no token is accepted without the issuer's private key, which nobody here has.
func FuzzToken(f *testing.F) {
	const issuer = "https://login.example.com"
	public, _, _ := ed25519.GenerateKey(nil)
	keys, _ := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public, KeyID: "k"}}})
	network := fixtures.NewNetwork()
	defer network.Close()
	network.Host("login.example.com").Route("GET /keys", fixtures.JSON(string(keys))).
		Route("GET /.well-known/openid-configuration", fixtures.JSON(`{"issuer":"`+issuer+`","jwks_uri":"`+issuer+`/keys"}`))
	catalog, err := compileCRM(crmPolicy, runtime.Options{Network: network, RootCAs: fixtures.RootCAs()})
	if err != nil {
		f.Fatal(err)
	}
	defer catalog.Close()
	claims := []byte(`{"iss":"` + issuer + `","aud":"https://tools.example.com/mcp","sub":"u","exp":99999999999}`)
	for _, algorithm := range []string{"EdDSA", "none", "HS256", "RS256"} {
		f.Add([]byte(`{"kid":"k","alg":"`+algorithm+`"}`), claims, make([]byte, ed25519.SignatureSize))
	}
	f.Fuzz(func(t *testing.T, header, claims, signature []byte) {
		encode := base64.RawURLEncoding.EncodeToString
		for _, token := range []string{encode(header) + "." + encode(claims) + "." + encode(signature), string(header)} {
			if user, err := catalog.SignIn(t.Context(), token); err == nil {
				t.Errorf("%q was accepted as %s", token, user.Caller.Subject)
			}
		}
	})
}
