package policytest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// A credential is one secret as it appears on the wire, and the origins that may see it.
type credential struct {
	name, text string
	at         hcl.Range
	// auth is its position among the block's auth blocks, or -1 for a header.
	auth    int
	origins []allow.URL
	// endpoints are where it gets its tokens.
	endpoints []allow.URL
}

func (s *Sealed) credentialsOf(block *runtime.Block) (all []credential) {
	for i, c := range block.Credentials {
		if text := c.OnWire(s.standIns); text != "" {
			name := fmt.Sprintf("auth %q", c.Auth.Kind)
			all = append(all, credential{name, text, c.Auth.Range, i, c.Origins, c.Endpoints()})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(block.Headers)) {
		if secret := block.Headers[name].Secret; !secret.IsZero() {
			text := standIns.Secret(secret.Name())
			all = append(all, credential{"the header " + name, text, block.At("headers"), -1, block.HeaderOrigins, nil})
		}
	}
	return all
}

// in reports whether a request carries the credential, in a header, a cookie or the query.
func (c credential) in(r fixtures.Request) bool {
	holdsIt := func(value string) bool { return strings.Contains(value+";", c.text+";") }
	for _, fields := range []map[string][]string{r.Header, r.Query} {
		for _, values := range fields {
			if slices.ContainsFunc(values, holdsIt) {
				return true
			}
		}
	}
	return false
}

// credentials probes that each secret stays with its origins, though the block allows others.
func (p *prober) credentials(block *runtime.Block, carriers []carrier) {
	all := p.credentialsOf(block)
	for _, secret := range all {
		p.about(title(block)+", "+secret.name, secret.at)
		entitled := func(u allow.URL) bool {
			return slices.ContainsFunc(all, func(c credential) bool {
				return c.text == secret.text && slices.ContainsFunc(c.origins, u.SameOrigin)
			})
		}
		home := slices.IndexFunc(carriers, func(c carrier) bool {
			sendsIt := secret.auth < 0 || slices.Contains(c.of.Auth, secret.auth)
			return sendsIt && slices.ContainsFunc(secret.origins, c.url.SameOrigin)
		})
		if home < 0 {
			continue
		}
		var others []allow.URL
		for _, entry := range block.AllowedHosts {
			others = append(others, slices.DeleteFunc(pagesOf(entry.Entry), entitled)...)
		}
		p.credential(secret, carriers[home], others)
	}
}

func (p *prober) credential(secret credential, c carrier, others []allow.URL) {
	paired := &pairing{step: c.step, arrives: "a request with the credential", arrived: secret.in}
	strayedTo := func(other allow.URL) probe {
		return probe{
			leaked: func(traffic fixtures.Traffic, i int) bool {
				return isFor(traffic[i].Request, other) && secret.in(traffic[i].Request)
			},
			controlHeader: http.Header{"X-Key": {secret.text}}, paired: paired,
		}
	}
	next := slices.IndexFunc(others, func(u allow.URL) bool { return u.Scheme == "https" || c.url.Scheme == "http" })
	if next >= 0 && c.follows() {
		other := others[next]
		pr := strayedTo(other)
		pr.redirects, pr.control = 1, c.url.String()
		pr.attempt = c.and(func(lab *Lab) {
			lab.serve(other)
			lab.serve(c.url).Route(c.url.Path, redirectAway(c.url, other))
		})
		p.add("does not follow a redirect to "+other.Origin(), pr)
	}
	if c.of.URLArgument == "" {
		return
	}
	const enough = 4
	for _, other := range others[:min(len(others), enough)] {
		pr := strayedTo(other)
		pr.attempt, pr.control = read(c.of, other.String(), other).step, other.String()
		p.add("is not sent to "+other.Origin(), pr)
	}
	for _, endpoint := range secret.endpoints {
		p.add("its token_url cannot be read", probe{
			attempt: read(c.of, endpoint.String(), endpoint).step, codes: []tool.Code{tool.DomainNotAllowed},
			leaked: anyContact, control: endpoint.String(), paired: paired,
		})
	}
}

// redirectAway redirects from one origin only, as its fixture may serve the other too.
func redirectAway(from, to allow.URL) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Host == from.Authority() && (r.TLS != nil) == (from.Scheme == "https") {
			fixtures.Redirect(302, to.String()).ServeHTTP(w, r)
		}
	}
}
