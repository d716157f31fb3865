package openapi

import (
	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

// Overview is what a spec says of itself, for writing a first policy.
type Overview struct {
	Title       string
	Description string
	// Servers holds the document's servers, with their variables at their defaults. One may be relative.
	Servers []string
	// Security lists the document's alternatives, each of which names the Schemes that it needs.
	Security   openapi3.SecurityRequirements
	Schemes    openapi3.SecuritySchemes
	Operations []OperationInfo
}

// OperationInfo names one operation of a spec.
type OperationInfo struct {
	ID      string // what a policy calls it
	Name    string // what follows the block's name in its tool's, unless that is too long or repeats
	Method  string
	Path    string
	Summary string
	Tags    []string
	Server  string // its first, in the form of Overview.Servers
}

// Inspect reads the spec at name, with read returning each file as UTF-8. An error names the file and the cause.
func Inspect(name string, read func(path string) ([]byte, error)) (*Overview, error) {
	s, err := spec.Open(name, read)
	if err != nil {
		return nil, err
	}
	o := &Overview{
		Title: s.Doc.Info.Title, Description: s.Doc.Info.Description, Security: s.Doc.Security,
		Schemes: s.Doc.Components.SecuritySchemes,
	}
	defaults := &compiler{OpenAPI: dsl.NewOpenAPI(""), spec: s}
	for _, server := range s.Doc.Servers {
		defaults.diags = nil
		if address := defaults.resolve(server).URL; address != "" && defaults.diags == nil {
			o.Servers = append(o.Servers, address)
		}
	}
	for _, e := range s.Entries {
		id := idOf(e)
		o.Operations = append(o.Operations, OperationInfo{
			id, names.Clean(id, ""), e.Method, e.Path, e.Summary, e.Tags, defaults.resolve(firstServer(s.ServersOf(e))).URL,
		})
	}
	return o, nil
}
