package starter

import (
	"cmp"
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
	Kind       string
	Attributes []string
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
	slices.SortStableFunc(choices, func(a, b auth) int { return cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)) })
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
		block.secrets, block.Attributes = append(block.secrets, name), append(block.Attributes, fmt.Sprintf("%s = secret_env(%q)", attribute, name))
	}
	switch scheme := ref.Value; {
	case scheme.Type == "apiKey" && canPlace(scheme.In, scheme.Name):
		block.Kind = "api_key"
		secret("key")
		block.Attributes = append(block.Attributes, "in = "+quote(scheme.In), "name = "+quote(scheme.Name))
	case scheme.Type == "http" && strings.EqualFold(scheme.Scheme, "basic"):
		block.Kind = "basic"
		secret("username")
		secret("password")
	case tokenURL(scheme) != "":
		block.Kind, block.Attributes = "oauth2", []string{"token_url = " + quote(tokenURL(scheme)) + " # from the spec; the client secret goes here"}
		secret("client_id")
		if secret("client_secret"); len(scopes) > 0 {
			block.Attributes = append(block.Attributes, "scopes = "+list(scopes))
		}
	case scheme.Type == "http" && strings.EqualFold(scheme.Scheme, "bearer"), scheme.Type == "oauth2", scheme.Type == "openIdConnect":
		block.Kind = "bearer"
		secret("token")
	}
	return block, block.Kind != ""
}

func canPlace(in, name string) bool {
	return in == "query" && name != "" || httpguts.ValidHeaderFieldName(name) && (in == "cookie" || in == "header" && !egress.OwnsHeader(name))
}

// tokenURL is where a scheme's client credentials can safely be sent, if anywhere.
func tokenURL(scheme *openapi3.SecurityScheme) string {
	if scheme.Flows == nil || scheme.Flows.ClientCredentials == nil {
		return ""
	}
	u, err := allow.Parse(scheme.Flows.ClientCredentials.TokenURL)
	if _, ungrantable := allow.ParseEntry(u.Origin()); err != nil || ungrantable != nil || u.Scheme != "https" && !u.IsLoopback() {
		return ""
	}
	return u.String()
}
