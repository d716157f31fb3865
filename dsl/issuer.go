package dsl

import (
	"net/netip"
	"time"
)

// Issuer is an OpenID provider whose tokens callers may sign in with.
type Issuer struct {
	Source
	Name     string `label:"name"`
	URL      string `hcl:"url,required"`
	Audience string `hcl:"audience,required"`
	// Resource is the daemon's public URL. Empty means that Audience is.
	Resource string `hcl:"resource"`
	// Scopes are what clients should ask for.
	Scopes       []string `hcl:"scopes"`
	SubjectClaim string   `hcl:"subject_claim"`
	// TrustEmail accepts a token's email that the token does not say is verified.
	TrustEmail bool `hcl:"trust_email"`

	// The settings of its gate. AllowedHosts adds to the origin of URL.
	AllowedHosts    []Host         `hcl:"allowed_hosts"`
	AllowedNetworks []netip.Prefix `hcl:"allowed_networks"`
	AllowHTTP       bool           `hcl:"allow_http"`
	Proxy           string         `hcl:"proxy"`
	CAFile          Path           `hcl:"ca_file"`
	ClientCert      Path           `hcl:"client_cert"`
	ClientKey       Secret         `hcl:"client_key,path"`
	UserAgent       string         `hcl:"user_agent"`
	Timeout         time.Duration  `hcl:"timeout,positive"`
}

func (i *Issuer) setDefaults() { *i = Issuer{SubjectClaim: "sub", Timeout: 10 * time.Second} }
