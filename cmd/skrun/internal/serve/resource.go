package serve

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/skrun/skrun/runtime"
)

// metadataPath is where a client learns how to sign in (RFC 9728). The resource's own path may follow it.
const metadataPath = "/.well-known/oauth-protected-resource"

// resource is the daemon under one public URL, as an OAuth protected resource.
type resource struct {
	// url is spelt as the policy has it, since clients and providers compare it as text.
	url          string
	origin, host string
	// path has no final slash.
	path            string
	servers, scopes []string
}

// resourcesOf gathers the issuers by their public URLs.
func resourcesOf(issuers []*runtime.Issuer) (resources []resource) {
	for _, issuer := range issuers {
		public, written := issuer.PublicURL, cmp.Or(issuer.Resource, issuer.Audience)
		i := slices.IndexFunc(resources, func(r resource) bool { return r.url == written })
		if i < 0 {
			i = len(resources)
			resources = append(resources, resource{
				url: written, origin: public.Origin(), host: hostName(public.Authority()),
				path: strings.TrimSuffix(public.Path, "/"),
			})
		}
		resources[i].servers = appendNew(resources[i].servers, issuer.URL)
		resources[i].scopes = appendNew(resources[i].scopes, issuer.Scopes...)
	}
	return resources
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// forProfile is the resource at /mcp/NAME. A client may use only metadata that names the very URL it called.
func (r resource) forProfile(name string) resource {
	if name != "" && strings.HasSuffix(r.path, "/mcp") {
		r.url = strings.TrimSuffix(r.url, "/") + "/" + url.PathEscape(name)
		r.path += "/" + url.PathEscape(name)
	}
	return r
}

// resourcesAt lists the resources of a request's host, or all if a proxy has changed that.
func (g *generation) resourcesAt(host string) []resource {
	name := hostName(host)
	own := slices.DeleteFunc(slices.Clone(g.resources), func(r resource) bool { return r.host != name })
	if len(own) == 0 {
		return g.resources
	}
	return own
}

// resourceFor finds the resource that a path after metadataPath is about.
func (g *generation) resourceFor(host, path string) (resource, bool) {
	resources := g.resourcesAt(host)
	path = strings.TrimSuffix(path, "/")
	for _, r := range resources {
		if path == r.path {
			return r, true
		}
	}
	for _, r := range resources {
		name, isBelow := strings.CutPrefix(path, r.path+"/")
		if isBelow && !strings.Contains(name, "/") {
			return r.forProfile(name), true
		}
		if path == "" || path == "/mcp" {
			return r, true
		}
	}
	return resource{}, false
}

func (t *httpTransport) serveMetadata(w http.ResponseWriter, r *http.Request) {
	found, exists := t.current.Load().resourceFor(r.Host, strings.TrimPrefix(r.URL.Path, metadataPath))
	if !exists {
		t.refuse(w, refusedRoute, "no issuer of the policy has such a resource")
		return
	}
	send(w, http.StatusOK, jsonType, encodeJSON(oauthex.ProtectedResourceMetadata{
		Resource: found.url, AuthorizationServers: found.servers, ScopesSupported: found.scopes,
		BearerMethodsSupported: []string{"header"}, ResourceName: serverName,
	}))
}

var quotedStringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// challenge is the WWW-Authenticate header for a denied request. Its URL never comes from the Host header.
func (g *generation) challenge(r *http.Request, profile string, denied *denial) string {
	challenge := `Bearer realm="skrun"`
	if len(g.resources) == 0 {
		return challenge
	}
	add := func(name, value string) {
		if value != "" {
			challenge += ", " + name + `="` + quotedStringEscapes.Replace(value) + `"`
		}
	}
	asked := g.resourcesAt(r.Host)[0]
	if strings.HasPrefix(r.URL.Path, "/mcp/") {
		asked = asked.forProfile(profile)
	}
	scopes := asked.scopes
	if denied.scopes != nil {
		scopes = appendNew(nil, denied.scopes...)
	}
	add("error", denied.oauthError)
	add("resource_metadata", asked.origin+metadataPath+asked.path)
	add("scope", strings.Join(scopes, " "))
	return challenge
}
