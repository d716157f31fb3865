package credential

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// assertionLife is short, since an assertion is made anew for each token request.
const assertionLife = 2 * time.Minute

// signAssertion makes the JWT by which a client proves who it is with a private key (RFC 7523).
func signAssertion(keyText, keyID, clientID, tokenURL string) (string, error) {
	key, err := parsePrivateKey(keyText)
	if err != nil {
		return "", err
	}
	key.KeyID = cmp.Or(keyID, key.KeyID)
	signing := jose.SigningKey{Algorithm: algorithmOf(key), Key: key}
	signer, err := jose.NewSigner(signing, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: clientID, Subject: clientID, Audience: jwt.Audience{tokenURL}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(assertionLife)),
	}).Serialize()
}

// parsePrivateKey reads PEM, or the JWK that some providers hand out. Its error repeats nothing of the key.
func parsePrivateKey(text string) (key jose.JSONWebKey, err error) {
	if key.UnmarshalJSON([]byte(text)) == nil && !key.IsPublic() {
		return key, nil
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		switch block.Type {
		case "PRIVATE KEY":
			key.Key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		case "RSA PRIVATE KEY":
			key.Key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case "EC PRIVATE KEY":
			key.Key, err = x509.ParseECPrivateKey(block.Bytes)
		default:
			continue
		}
		if err == nil {
			return key, nil
		}
	}
	return key, errors.New("it holds no unencrypted private key, as PEM or as a JWK")
}

func algorithmOf(key jose.JSONWebKey) jose.SignatureAlgorithm {
	if key.Algorithm != "" {
		return jose.SignatureAlgorithm(key.Algorithm)
	}
	switch private := key.Key.(type) {
	case *ecdsa.PrivateKey:
		bySize := map[int]jose.SignatureAlgorithm{256: jose.ES256, 384: jose.ES384, 521: jose.ES512}
		return bySize[private.Params().BitSize]
	case ed25519.PrivateKey:
		return jose.EdDSA
	}
	return jose.RS256
}
