package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/net/http/httpguts"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/openapi"
)

// auth is one auth block.
type auth struct {
	kind       string
	attributes []string
	secrets    []string
}

// kinds is in order of preference, for a spec that offers several and demands none.
var kinds = []string{"bearer", "api_key", "oauth2", "basic"}

// authOf meets the first of the spec's alternatives that skrun can, or else its simplest scheme.
func authOf(spec *openapi.Overview) []auth {
	for _, together := range spec.Security {
		var blocks []auth
		for _, name := range slices.Sorted(maps.Keys(together)) {
			if block, ok := authFor(spec.Schemes[name], together[name], len(blocks)); ok {
				blocks = append(blocks, block)
			}
		}
		if len(blocks) > 0 && len(blocks) == len(together) {
			return blocks
		}
	}
	var choices []auth
	for _, name := range slices.Sorted(maps.Keys(spec.Schemes)) {
		if block, ok := authFor(spec.Schemes[name], nil, 0); ok {
			choices = append(choices, block)
		}
	}
	slices.SortStableFunc(choices, func(a, b auth) int {
		return slices.Index(kinds, a.kind) - slices.Index(kinds, b.kind)
	})
	return choices[:min(1, len(choices))]
}

// authFor fills in a block for a scheme. Its position keeps the names of several blocks' secrets apart.
func authFor(ref *openapi3.SecuritySchemeRef, scopes []string, position int) (block auth, ok bool) {
	if ref == nil || ref.Value == nil {
		return block, false
	}
	secret := func(attribute string) {
		name := "API_" + strings.ToUpper(attribute)
		if position > 0 {
			name += fmt.Sprint("_", position+1)
		}
		block.secrets = append(block.secrets, name)
		block.attributes = append(block.attributes, fmt.Sprintf("%s = secret_env(%q)", attribute, name))
	}
	switch scheme := ref.Value; {
	case scheme.Type == "apiKey" && canPlace(scheme.In, scheme.Name):
		block.kind = "api_key"
		secret("key")
		block.attributes = append(block.attributes, "in = "+quote(scheme.In), "name = "+quote(scheme.Name))
	case scheme.Type == "http" && strings.EqualFold(scheme.Scheme, "basic"):
		block.kind = "basic"
		secret("username")
		secret("password")
	case tokenURL(scheme) != "":
		block.kind = "oauth2"
		block.attributes = []string{
			"token_url = " + quote(tokenURL(scheme)) + " # from the spec; the client secret goes here",
		}
		secret("client_id")
		secret("client_secret")
		if len(scopes) > 0 {
			block.attributes = append(block.attributes, "scopes = "+list(scopes))
		}
	case scheme.Type == "http" && strings.EqualFold(scheme.Scheme, "bearer"),
		scheme.Type == "oauth2", scheme.Type == "openIdConnect":
		block.kind = "bearer"
		secret("token")
	}
	return block, block.kind != ""
}

func canPlace(in, name string) bool {
	if in == "query" {
		return name != ""
	}
	return httpguts.ValidHeaderFieldName(name) && (in == "cookie" || in == "header" && !egress.OwnsHeader(name))
}

// tokenURL is where a scheme's client credentials can safely be sent, if anywhere.
func tokenURL(scheme *openapi3.SecurityScheme) string {
	if scheme.Flows == nil || scheme.Flows.ClientCredentials == nil {
		return ""
	}
	u, err := allow.Parse(scheme.Flows.ClientCredentials.TokenURL)
	if err != nil || u.Scheme != "https" && !u.IsLoopback() {
		return ""
	}
	if _, err := allow.ParseEntry(u.Origin()); err != nil {
		return ""
	}
	return u.String()
}
