package runtime

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/web"
)

// declaration is a compiled block with what only its declaration knows.
type declaration struct {
	*Block
	reader     *dsl.WebReader
	imported   *dsl.OpenAPI
	operations map[string]*dsl.Operation // by label
	functions  map[string]*dsl.Function  // by the tool's name
	// credentials holds the facts of each selection of Auth that a tool has made so far.
	credentials map[string][]Fact
}

func (p *compiled) declarations() map[string]*declaration {
	all := map[string]*declaration{}
	for _, block := range p.blocks {
		all[block.Name] = &declaration{
			Block: block, operations: map[string]*dsl.Operation{}, functions: map[string]*dsl.Function{}, credentials: map[string][]Fact{},
		}
	}
	for _, reader := range p.policy.Readers {
		all[reader.Name].reader = reader
	}
	for _, imported := range p.policy.Imports {
		all[imported.Name].imported = imported
		for _, operation := range imported.Operations {
			all[imported.Name].operations[operation.ID] = operation
		}
	}
	for _, native := range p.policy.Natives {
		for _, function := range native.Functions {
			all[native.Name].functions[native.Name+"-"+function.Name] = function
		}
	}
	return all
}

func (d *describer) block(b *declaration) {
	d.begin(BlockSection, b.Name, b.Range)
	d.text("kind", string(b.Kind), b.Range)
	for _, host := range b.AllowedHosts {
		d.add("host", host.String(), d.values, host.Range)
	}
	d.settle(len(b.AllowedHosts))
	oauth := slices.DeleteFunc(slices.Clone(b.Auth), func(auth *dsl.Auth) bool { return auth.Kind != "oauth2" })
	for _, auth := range oauth {
		d.add("token_url", tokenURL(auth), d.values, auth.At("token_url"))
	}
	d.settle(len(oauth))
	d.set("network", mapped(b.AllowedNetworks, netip.Prefix.String), b.At("allowed_networks"))
	d.text("proxy", withoutPassword(b.Proxy), b.At("proxy"))
	d.set("ca", fingerprints(b.CAPEM), b.At("ca_file"))
	d.text("client_cert", strings.Join(fingerprints(b.ClientCertPEM), ", "), b.At("client_cert"))
	d.text("client_key", d.reference(b.ClientKey), b.At("client_key"))
	d.text("user_agent", b.UserAgent, b.At("user_agent"))
	for name, value := range b.Headers {
		d.encoded("header", http.CanonicalHeaderKey(name), d.header(name, value, b.HeaderOrigins), b.At("headers"))
	}
	d.settle(len(b.Headers))
	d.rate(b.RateLimit, b.At("rate_limit"))
	if b.imported != nil {
		d.set("response_header", mapped(b.imported.ResponseHeaders, http.CanonicalHeaderKey), b.At("response_headers"))
	}
	if r := b.reader; r != nil {
		d.flag("robots", r.Robots, r.At("robots"))
		d.text("format", r.Format, r.At("format"))
		types := r.ContentTypes
		if types == nil {
			types = web.DefaultContentTypes()
		}
		d.set("content_type", mapped(types, strings.ToLower), r.At("content_types"))
		d.text("selector", strings.TrimSpace(r.Selector), r.At("selector"))
		d.set("exclude_selector", mapped(r.ExcludeSelectors, strings.TrimSpace), r.At("exclude_selectors"))
	}
}

func mapped[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

func tokenURL(auth *dsl.Auth) string {
	u, _ := allow.Parse(auth.TokenURL) // checked when compiled
	return u.String()
}

func withoutPassword(proxy string) string {
	if u, err := egress.ParseProxy(proxy); err == nil {
		return u.Redacted()
	}
	return proxy
}

// fingerprints names certificates by their content, which line endings and comments are no part of.
func fingerprints(text []byte) (names []string) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
			names = append(names, strings.TrimSpace(fmt.Sprintf("%s sha256:%x", certificate.Subject.CommonName, sha256.Sum256(block.Bytes))))
		}
	}
	return names
}

// Header is the value of a block's "header" fact. Only one of its first three fields is set.
type Header struct {
	Text   string `json:"text,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Digest stands for text that the header's name suggests is a secret, such as one given with --var.
	Digest  string   `json:"digest,omitempty"`
	Origins []string `json:"to"`
}

var secretHeader = regexp.MustCompile(`(?i)auth|cookie|key|token|secret|password|credential`)

func (p *compiled) header(name string, value dsl.Value, origins []allow.URL) Header {
	header := Header{Text: value.Text, Secret: p.reference(value.Secret), Origins: originNames(origins)}
	if header.Text != "" && secretHeader.MatchString(name) {
		header.Text, header.Digest = "", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(value.Text)))
	}
	return header
}

func originNames(origins []allow.URL) []string {
	return slices.Sorted(slices.Values(mapped(origins, allow.URL.Origin)))
}

// credentials describes what a tool sends of its block's Auth: each label says which secret is used
// in what way, and each value lists the origins that get it. Then come the block's headers that they replace.
func (p *compiled) credentials(b *declaration, sent []int) []Fact {
	selection := strings.Join(mapped(sent, strconv.Itoa), ",")
	if facts, known := b.credentials[selection]; known {
		return facts
	}
	type slot struct{ place, origin string }
	taken := map[slot]bool{}
	origins := map[string][]string{}
	first := map[string]*dsl.Auth{}
	for _, i := range slices.Backward(sent) { // of two that fill one header, the gate sends the later
		label, place := p.credential(b.Auth[i])
		for _, origin := range originNames(b.AuthOrigins[i]) {
			if !taken[slot{place, origin}] {
				taken[slot{place, origin}], origins[label], first[label] = true, append(origins[label], origin), b.Auth[i]
			}
		}
	}
	d := describer{compiled: p}
	for label, auth := range first {
		d.encoded("credential", label, slices.Sorted(slices.Values(origins[label])), auth.Range)
	}
	d.settle(len(first))
	settled := len(d.section.Facts)
	for name := range b.Headers {
		name = http.CanonicalHeaderKey(name)
		kept := func(origin string) bool { return !taken[slot{"header " + name, origin}] }
		if replaced := slices.DeleteFunc(originNames(b.HeaderOrigins), kept); len(replaced) > 0 {
			d.encoded("replaces_header", name, replaced, b.At("headers"))
		}
	}
	d.settle(len(d.section.Facts) - settled)
	b.credentials[selection] = d.section.Facts
	return d.section.Facts
}

func (p *compiled) credential(auth *dsl.Auth) (label, place string) {
	value := func(v dsl.Value) string { return cmp.Or(p.reference(v.Secret), strconv.Quote(v.Text)) }
	const authorization = "header Authorization"
	switch auth.Kind {
	case "bearer":
		return p.reference(auth.Token) + " as a bearer token", authorization
	case "basic":
		return cmp.Or(p.reference(auth.Password), "no secret") + " as the password of " + value(auth.Username), authorization
	case "api_key":
		if place = auth.In + " " + auth.Name; auth.In == "header" {
			place = auth.In + " " + http.CanonicalHeaderKey(auth.Name)
		}
		return p.reference(auth.Key) + " in the " + place, place
	case "oauth2":
		label = fmt.Sprintf("a token from %s for %s of the client %s", tokenURL(auth), p.reference(auth.ClientSecret), value(auth.ClientID))
		if len(auth.Scopes) > 0 {
			label += " with the scopes " + strings.Join(slices.Compact(slices.Sorted(slices.Values(auth.Scopes))), " ")
		}
		return label, authorization
	}
	return "what the program's callback adds", auth.Kind
}
