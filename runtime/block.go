package runtime

import (
	"cmp"
	"crypto/x509"
	"maps"
	"net/http"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/net/http/httpguts"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

const maxCertificateBytes = 4 << 20

// Block is a tool block as compiled. Its dsl.Block has what the policy left implicit filled in:
// AllowedHosts from server_url, and each api_key's In and Name from the spec.
type Block struct {
	dsl.Block
	Kind  tool.Kind
	Tools []*tool.Tool
	// Allow indexes AllowedHosts.
	Allow allow.List
	// Credentials holds one for each of Auth.
	Credentials []Credential
	// HeaderOrigins holds the only origins that Headers are sent to.
	HeaderOrigins []allow.URL

	// kind is nil for an issuer's gate. describer is the kind, or the issuer.
	kind      extension.Kind
	describer authority.Describer
	traits    extension.Traits
	rules     []extension.Rule
	// shielded holds the token endpoints that the block's tools are kept from: its own, and others' on its hosts.
	shielded []tokenEndpoint
	// caPEM and clientCertPEM are the contents of CAFile and ClientCert.
	caPEM, clientCertPEM []byte
}

// Unprobed says why no probe can be derived for the block's tools. It is empty if they can.
func (b *Block) Unprobed() string { return b.traits.Unprobed }

// StandIn returns what reads a stand-in for the block's server, or nil if its kind has none.
func (b *Block) StandIn() func() (tool.StandIn, error) { return b.traits.StandIn }

// checkGate checks and completes the settings that the block's gate is made from.
func (c *compiler) checkGate(block *Block) {
	if block.Timeout <= 0 || block.MaxBytes <= 0 || block.MaxChars <= 0 {
		c.fail(block.Range, "Invalid limits",
			"The timeout, max_bytes and max_chars of %q must be more than zero.", block.Name)
	}
	if _, err := egress.ParseProxy(block.Proxy); err != nil && block.Proxy != "" && block.Proxy != "env" {
		c.fail(block.At("proxy"), "Invalid value", "Invalid proxy: %v.", err)
	}
	if !httpguts.ValidHeaderFieldValue(block.UserAgent) {
		c.fail(block.At("user_agent"), "Invalid value", "A user_agent cannot hold control characters.")
	}
	c.checkHeaders(block)
	block.caPEM = c.certificates(block.CAFile, block.At("ca_file"))
	block.clientCertPEM = c.certificates(block.ClientCert, block.At("client_cert"))
	if (block.ClientCert == "") != block.ClientKey.IsZero() {
		c.fail(block.Range, "Missing attribute", "client_cert and client_key go together: set both.")
	}
	c.compileCredentials(block)
	if home, ok := c.checkHosts(block); ok {
		c.bindCredentials(block, home)
	}
}

func (c *compiler) checkHeaders(block *Block) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(block.Headers)) {
		switch at, canonical := block.At("headers"), http.CanonicalHeaderKey(name); {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(block.Headers[name].Text):
			c.fail(at, "Invalid header",
				"The name or the value of %q holds a character that a header cannot.", name)
		case egress.OwnsHeader(name):
			c.fail(at, "Invalid header", "%s is set by skrun itself. Remove it.", name)
		case seen[canonical]:
			c.fail(at, "Invalid header", "%s is given twice, in different case. Remove one.", name)
		default:
			seen[canonical] = true
		}
	}
}

func (c *compiler) certificates(path dsl.Path, at hcl.Range) []byte {
	if path == "" {
		return nil
	}
	pem, err := c.policy.Files.ReadText(path, maxCertificateBytes)
	if err != nil {
		c.fail(at, "Cannot read a file", "%s: %v.", path, err)
	} else if !x509.NewCertPool().AppendCertsFromPEM(pem) {
		c.fail(at, "Invalid certificate", "%s holds no certificate in PEM form.", path)
	}
	return pem
}

// checkHosts builds the allowlist. It returns the entry that credentials go to by default, if there is one.
func (c *compiler) checkHosts(block *Block) (home *dsl.Host, ok bool) {
	if serverURL := block.traits.ServerURL; serverURL != "" {
		return c.checkServer(block, serverURL)
	}
	if len(block.AllowedHosts) == 0 && !block.traits.NeedsNoHost {
		advice := cmp.Or(block.traits.HostsAdvice, "Set allowed_hosts.")
		c.fail(block.At("allowed_hosts"), "No allowed hosts", "%s", advice)
		return nil, false
	}
	block.Allow = dsl.Allowlist(block.AllowedHosts)
	for i, host := range block.AllowedHosts {
		switch {
		case host.Wildcard:
		case home == nil:
			home = &block.AllowedHosts[i]
		case home.Scheme != host.Scheme || home.Host != host.Host || home.Port != host.Port:
			return nil, true
		}
	}
	return home, true
}

func (c *compiler) checkServer(block *Block, serverURL string) (home *dsl.Host, ok bool) {
	at := block.At("server_url")
	server, err := allow.Parse(serverURL)
	var entry allow.Entry
	if err == nil {
		entry, err = allow.ParseEntry(serverURL)
	}
	if err != nil {
		c.fail(at, "Invalid value", "Invalid server_url: %v.", err)
		return nil, false
	}
	home = &dsl.Host{Entry: entry, Range: at}
	if block.AllowedHosts == nil {
		block.AllowedHosts = []dsl.Host{*home}
	}
	block.Allow = dsl.Allowlist(block.AllowedHosts)
	if !block.Allow.AllowsOrigin(server) {
		c.fail(at, "Server not allowed",
			"Where allowed_hosts is set it is the whole allowlist, and it lacks this server. Add %q to it.", entry)
		return nil, false
	}
	return home, true
}
