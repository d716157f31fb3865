package openapi

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/routers"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
)

// Contract is a block's selected operations in kin-openapi's model, with their responses and examples and with
// every reference resolved. It is a routers.Router for openapi3filter, so it leaves out the parameters and form
// fields that that package cannot read. It is safe for concurrent use.
type Contract struct {
	routes []route
	byTool map[string]*routers.Route
}

type route struct {
	*routers.Route
	path      *regexp.Regexp
	variables []string
	literals  int // how many characters of the path are fixed
}

// OpenContract reads a block's spec afresh. The block must be one that compiles.
func OpenContract(policy *dsl.Policy, block *dsl.OpenAPI) (*Contract, error) {
	s, err := openSpec(policy, block)
	if err != nil {
		return nil, err
	}
	s.WithResponses = true
	c := &compiler{OpenAPI: block, spec: s}
	selected := c.selected()
	c.name(selected)
	contract := &Contract{byTool: map[string]*routers.Route{}}
	for _, op := range selected {
		declared, err := s.Load(op.Entry)
		if errors.As(err, new(*spec.SkipError)) {
			continue
		} else if err != nil {
			return nil, err
		}
		loosen(s.Doc, declared)
		declared.Template.Spanning = append(declared.Template.Spanning, c.slashesByPolicy(op)...)
		r := newRoute(s.Doc, declared, c.server(declared).all)
		contract.routes = append(contract.routes, r)
		contract.byTool[op.tool.Name] = r.Route
	}
	slices.SortStableFunc(contract.routes, func(a, b route) int { return cmp.Compare(b.literals, a.literals) })
	return contract, nil
}

func newRoute(doc *openapi3.T, op *spec.Operation, servers []string) route {
	r := route{Route: &routers.Route{
		Spec: doc, Path: op.Template.Text, PathItem: new(openapi3.PathItem), Method: op.Method, Operation: op.Operation,
	}}
	r.PathItem.SetOperation(op.Method, op.Operation)
	bases := make([]string, len(servers))
	for i, address := range servers {
		if u, err := url.Parse(address); err == nil {
			bases[i] = regexp.QuoteMeta(u.EscapedPath())
		}
	}
	pattern := []string{"^(?:" + strings.Join(slices.Compact(bases), "|") + ")"}
	for i, part := range op.Template.Parts {
		switch {
		case i%2 == 0:
			pattern = append(pattern, regexp.QuoteMeta(wire.EscapeLiteral(part)))
			r.literals += len(part)
		case slices.Contains(op.Template.Spanning, part):
			pattern = append(pattern, "(.+)")
			r.variables = append(r.variables, part)
		default:
			pattern = append(pattern, "([^/]+)")
			r.variables = append(r.variables, part)
		}
	}
	r.path = regexp.MustCompile(strings.Join(pattern, "") + "$")
	return r
}

// Route returns the route of a tool, or nil.
func (c *Contract) Route(tool string) *routers.Route { return c.byTool[tool] }

// FindRoute returns the operation that a request is for, whatever its host, and the values of its path's variables.
// Where two paths fit, the one with more fixed text wins.
func (c *Contract) FindRoute(request *http.Request) (*routers.Route, map[string]string, error) {
	err := routers.ErrPathNotFound
	for _, r := range c.routes {
		values := r.path.FindStringSubmatch(request.URL.EscapedPath())
		if values == nil {
			continue
		}
		if r.Method != request.Method {
			err = routers.ErrMethodNotAllowed
			continue
		}
		variables := map[string]string{}
		for i, name := range r.variables {
			variables[name], _ = url.PathUnescape(values[i+1]) // EscapedPath gives valid escapes
		}
		return r.Route, variables, nil
	}
	return nil, nil, err
}
