package openapi

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/openapi/bind"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

// maxServers bounds the base URLs that server_arguments may make for one operation.
const maxServers = 10_000

// server is where an operation's requests go.
type server struct {
	bind.Server
	all []string // each base URL that the model can choose, the default first
}

// servers remembers each server of the spec that is in use, and their variables' names.
type servers struct {
	resolved  map[*openapi3.Server]server
	variables []string
}

var serverVariable = regexp.MustCompile(`\{[^{}]*\}`)

func firstServer(list openapi3.Servers) *openapi3.Server {
	if len(list) == 0 {
		return nil
	}
	return list[0]
}

func (c *compiler) server(op *spec.Operation) server {
	if c.ServerURL != "" {
		return c.resolve(firstServer(c.spec.Doc.Servers))
	}
	return c.resolve(firstServer(*op.Servers))
}

func (c *compiler) explicitServer() string {
	if c.ServerURL == "" {
		return ""
	}
	return c.resolve(firstServer(c.spec.Doc.Servers)).all[0]
}

// resolve fills in a server's variables. server_url replaces its URL, and may use its variables too.
func (c *compiler) resolve(declared *openapi3.Server) server {
	if s, known := c.servers.resolved[declared]; known {
		return s
	}
	written := cmp.Or(declared, new(openapi3.Server))
	var s server
	s.URL = serverVariable.ReplaceAllStringFunc(cmp.Or(c.ServerURL, written.URL), func(placeholder string) string {
		name := strings.Trim(placeholder, "{}")
		v := c.variable(name, written.Variables[name])
		if !slices.Contains(c.ServerArguments, name) {
			return v.Default
		}
		if !slices.ContainsFunc(s.Variables, func(other bind.Variable) bool { return other.Name == name }) {
			s.Variables = append(s.Variables, bind.Variable{Name: name, ServerVariable: v})
		}
		return placeholder
	})
	if c.ServerURL == "" && !strings.HasPrefix(s.URL, "{") {
		s.URL = absolute(s.URL, c.SpecURL)
	}
	s.URL = strings.TrimRight(s.URL, "/")
	s.all = c.expand(s.Server)
	if c.servers.resolved == nil {
		c.servers.resolved = map[*openapi3.Server]server{}
	}
	c.servers.resolved[declared] = s
	return s
}

// variable returns a server variable with the policy's value as its default.
func (c *compiler) variable(name string, declared *openapi3.ServerVariable) *openapi3.ServerVariable {
	v := *cmp.Or(declared, new(openapi3.ServerVariable))
	fail := func(attribute, summary, format string, args ...any) {
		diag := dsl.Errorf(c.At(attribute), summary, format, args...)
		// Many servers may share a fault.
		if !slices.ContainsFunc(c.diags, func(other *hcl.Diagnostic) bool { return other.Detail == diag.Detail }) {
			c.diags = append(c.diags, diag)
		}
	}
	c.servers.variables = append(c.servers.variables, name)
	set, isSet := c.ServerVariables[name]
	switch {
	case isSet:
		v.Default = set
		if v.Enum != nil && !slices.Contains(v.Enum, set) {
			fail("server_variables", "Invalid value", "The spec does not allow %q for {%s}.%s", set, name,
				dsl.Suggest(set, v.Enum))
		}
	case v.Default == "" && v.Enum != nil:
		v.Default = v.Enum[0]
	case declared == nil:
		fail("server_variables", "Missing server variable",
			"The server's URL has {%s}, and the spec gives it no value. Set it:\n\n  server_variables = { %s = \"...\" }", name,
			name)
	}
	if v.Enum == nil && slices.Contains(c.ServerArguments, name) {
		fail("server_arguments", "Invalid value",
			"The spec has no enum for {%s}, so a model could send requests anywhere. Fix its value with server_variables.", name)
	}
	return &v
}

// expand lists every URL that the variables can make.
func (c *compiler) expand(s bind.Server) []string {
	all := []string{s.URL}
	for _, v := range s.Variables {
		others := slices.DeleteFunc(slices.Clone(v.Enum), func(choice string) bool { return choice == v.Default })
		choices := append([]string{v.Default}, others...)
		if len(all)*len(choices) > maxServers {
			c.fail(c.At("server_arguments"), "Invalid value",
				"The variables make more than the limit of %d servers. Offer fewer.", maxServers)
			break
		}
		var next []string
		for _, address := range all {
			for _, choice := range choices {
				next = append(next, strings.TrimRight(strings.ReplaceAll(address, "{"+v.Name+"}", choice), "/"))
			}
		}
		all = next
	}
	return all
}

// absolute completes a server's URL: a relative one from where the spec is served, and a bare host with https.
func absolute(address, specURL string) string {
	head, _, _ := strings.Cut(address, "/")
	switch {
	case strings.Contains(address, "://"):
		return address
	case strings.HasPrefix(address, "//"):
		return "https:" + address
	case strings.Contains(strings.Trim(head, "."), "."):
		return "https://" + address
	}
	base, err := url.Parse(specURL)
	if specURL == "" || err != nil {
		return address
	}
	resolved := base.ResolveReference(&url.URL{Path: cmp.Or(address, "/")})
	return strings.NewReplacer("%7B", "{", "%7D", "}").Replace(resolved.String())
}

// reportServers checks that each variable is known, and that each operation has a server that it may reach.
func (c *compiler) reportServers(operations []*operation) {
	known := slices.Compact(slices.Sorted(slices.Values(c.servers.variables)))
	checkNames := func(attribute string, names []string) {
		for _, name := range names {
			if !slices.Contains(known, name) && len(operations) > 0 {
				c.fail(c.At(attribute), "Unknown server variable", "No server in use has the variable {%s}.%s", name,
					dsl.Suggest(name, known))
			}
		}
	}
	checkNames("server_variables", slices.Sorted(maps.Keys(c.ServerVariables)))
	checkNames("server_arguments", c.ServerArguments)
	if c.ServerURL != "" || len(c.AllowedHosts) == 0 {
		return // the gate's own checks say what is wrong
	}
	users := map[string][]string{}
	for _, op := range operations {
		for _, address := range op.tool.Operation.Servers {
			users[address] = append(users[address], op.id)
		}
	}
	allowed := dsl.Allowlist(c.AllowedHosts)
	for _, address := range slices.Sorted(maps.Keys(users)) {
		if u, err := allow.Parse(address); err != nil || strings.ContainsAny(address, "?#") {
			c.fail(c.Range, "No server",
				"The spec gives %q as the server of %s, which is not a base URL. Say where the API is:\n\n"+
					"  server_url = \"https://api.example.com\"", address, dsl.Listed(users[address], maxNamed))
		} else if !allowed.AllowsOrigin(u) {
			c.warn(c.At("allowed_hosts"), "Server not allowed", "Calls to %s will be refused, and it is the server of %s.\n"+
				"Add %q to allowed_hosts, set server_url, or exclude them.", address, dsl.Listed(users[address], maxNamed),
				u.Authority())
		}
	}
}
