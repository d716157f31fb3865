package main

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const audience = "https://tools.example.com/mcp"

// guardedPolicy has a signed-in caller, a claim in a header, a known value and hidden fields. Its verbs are
// the issuer's URL, the audience, the spec's path and the API's URL.
const guardedPolicy = `
issuer "corp" {
  url      = %q
  audience = %q
}
profile "support" {
  tools  = ["*"]
  issuer = "corp"
  match  = { groups = "support" }
}
known "sizes" { values = ["200", "50000"] }
openapi "api" {
  spec        = %q
  server_url  = %q
  headers     = { "X-On-Behalf-Of" = caller("sub") }
  hide_fields = ["owner", "*_url"]
  auth "bearer" { token = secret_env("TOKEN") }
  parameter "query" "size" { known = "sizes" }
}
`

// startIssuer starts an OpenID provider, and returns it with a token that it has signed.
func startIssuer() (issuer *httptest.Server, token string) {
	issuer, tokenOf := startIssuerWith(jose.RS256, must(rsa.GenerateKey(rand.Reader, 2048)))
	return issuer, tokenOf("ada")
}

// startIssuerWith starts an OpenID provider that signs a token for any subject with a key.
func startIssuerWith(
	algorithm jose.SignatureAlgorithm, privateKey crypto.Signer,
) (issuer *httptest.Server, tokenOf func(subject string) string) {
	key := jose.JSONWebKey{Key: privateKey, KeyID: "only"}
	issuer = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		self := "http://" + r.Host
		// One document serves for discovery and as the set of keys.
		document := map[string]any{"issuer": self, "jwks_uri": self + "/keys", "keys": []jose.JSONWebKey{key.Public()}}
		_ = json.NewEncoder(w).Encode(document) // the daemon notices
	}))
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil))
	return issuer, func(subject string) string {
		claims := map[string]any{
			"iss": issuer.URL, "aud": audience, "sub": subject, "groups": []string{"staff", "support"},
			"exp": time.Now().Add(24 * time.Hour).Unix(),
		}
		return must(jwt.Signed(signer).Claims(claims).Serialize())
	}
}
