package spec

import (
	"cmp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// ServersOf returns the servers in force for an operation: its own, its path's or the document's.
func (s *Spec) ServersOf(e *Entry) openapi3.Servers {
	for _, holder := range []*tree.Node{e.node, e.item} {
		if own := s.servers(holder); len(own) > 0 {
			return own
		}
	}
	return s.Doc.Servers
}

// servers reads those of the document, a path item or an operation.
func (s *Spec) servers(holder *tree.Node) openapi3.Servers {
	if s.swagger {
		return s.swaggerServers(holder)
	}
	var servers openapi3.Servers
	for _, item := range s.items(s.field(holder, "servers")) {
		n := s.object(item.Node)
		if n == nil {
			continue
		}
		server := &openapi3.Server{URL: strings.TrimSpace(s.text(n.Get("url"))), Variables: openapi3.ServerVariables{}}
		for _, m := range s.object(n.Get("variables")).Members() {
			v := s.object(m.Node)
			server.Variables[m.Key] = &openapi3.ServerVariable{
				Default:     s.text(v.Get("default")),
				Enum:        s.texts(v.Get("enum")),
				Description: s.prose(v.Get("description")),
			}
		}
		servers = append(servers, server)
	}
	return servers
}

func (s *Spec) security(n *tree.Node) openapi3.SecurityRequirements {
	var alternatives openapi3.SecurityRequirements
	for _, item := range s.items(n) {
		together := openapi3.SecurityRequirement{}
		for _, m := range s.object(item.Node).Members() {
			together[m.Key] = s.texts(m.Node)
		}
		alternatives = append(alternatives, together)
	}
	return alternatives
}

func (s *Spec) securitySchemes() openapi3.SecuritySchemes {
	declared := cmp.Or(s.object(s.root.Get("components")).Get("securitySchemes"), s.root.Get("securityDefinitions"))
	schemes := openapi3.SecuritySchemes{}
	for _, m := range s.object(declared).Members() {
		n := s.object(m.Node)
		if n == nil {
			continue
		}
		scheme := &openapi3.SecurityScheme{
			Type:        s.text(n.Get("type")),
			Description: s.prose(n.Get("description")),
			Name:        s.text(n.Get("name")),
			In:          strings.ToLower(s.text(n.Get("in"))),
			Scheme:      strings.ToLower(s.text(n.Get("scheme"))),
		}
		switch strings.ToLower(scheme.Type) {
		case "basic":
			scheme.Type, scheme.Scheme = "http", "basic"
		case "apikey":
			scheme.Type = "apiKey"
		case "oauth2":
			scheme.Flows = &openapi3.OAuthFlows{ClientCredentials: s.clientCredentials(n)}
		}
		schemes[m.Key] = &openapi3.SecuritySchemeRef{Value: scheme}
	}
	return schemes
}

// clientCredentials reads the only OAuth flow that needs no person.
func (s *Spec) clientCredentials(scheme *tree.Node) *openapi3.OAuthFlow {
	n := s.object(s.object(scheme.Get("flows")).Get("clientCredentials"))
	if scheme.Get("flow").Text() == "application" {
		n = scheme
	}
	if n == nil {
		return nil
	}
	flow := &openapi3.OAuthFlow{TokenURL: s.text(n.Get("tokenUrl")), Scopes: map[string]string{}}
	for _, m := range s.object(n.Get("scopes")).Members() {
		flow.Scopes[m.Key] = m.Text()
	}
	return flow
}
