package dsl

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/net/http/httpguts"

	"github.com/skrun/skrun/runtime/allow"
)

const maxRouteFileBytes = 64 << 20

// Suite is one *.test.hcl file.
type Suite struct {
	Path     string
	Fixtures []*Fixture `block:"fixture"`
	Tests    []*Test    `block:"test"`
}

// Fixture stands in for one host.
type Fixture struct {
	Source
	// Host is canonical once loaded: "example.com" for ports 80 and 443, or "example.com:8443".
	Host       string        `label:"host"`
	Forbidden  bool          `hcl:"forbidden"`
	ResolvesTo cty.Value     `hcl:"resolves_to"`
	OpenAPI    string        `hcl:"openapi"`
	MCP        string        `hcl:"mcp"`
	Routes     []*Route      `block:"route"`
	Tools      []*ToolAnswer `block:"tool"`

	// Addresses is ResolvesTo, which may be one address or a list, once loaded.
	Addresses []netip.Addr
}

// Route is a fixture's answer to the requests that match a pattern.
type Route struct {
	Source
	Pattern string            `label:"pattern"`
	Status  int               `hcl:"status"`
	Headers map[string]string `hcl:"headers"`
	// Body holds the contents of File, byte for byte, once loaded.
	Body  string          `hcl:"body"`
	JSON  json.RawMessage `hcl:"json"`
	File  Path            `hcl:"file"`
	Delay time.Duration   `hcl:"delay"`
}

// LoadSuites reads test files, and the *.test.hcl files of folders. It reports all faults at once.
func (f *Files) LoadSuites(paths ...string) (suites []*Suite, diags hcl.Diagnostics) {
	for _, path := range paths {
		files, _, err := f.list(path, isTestFile)
		if err != nil {
			diags = append(diags, unreadable(path, err)...)
		}
		for _, file := range files {
			if slices.ContainsFunc(suites, func(s *Suite) bool { return f.resolve(s.Path) == f.resolve(file) }) {
				continue
			}
			body, faults := f.parse(file)
			diags = append(diags, faults...)
			if body != nil {
				suite := &Suite{Path: file}
				suites = append(suites, suite)
				diags = append(diags, suite.decode(f, body)...)
			}
		}
	}
	return suites, inSourceOrder(diags)
}

func (s *Suite) decode(files *Files, body *hclsyntax.Body) hcl.Diagnostics {
	compareByContent(body)
	scope := &hcl.EvalContext{Functions: testFunctions(), Variables: map[string]cty.Value{}}
	d := &decoder{files: files, scope: scope}
	isLocals := func(b *hclsyntax.Block) bool { return b.Type == "locals" }
	d.locals(slices.DeleteFunc(slices.Clone(body.Blocks), func(b *hclsyntax.Block) bool { return !isLocals(b) }))
	others := slices.DeleteFunc(slices.Clone(body.Blocks), isLocals)
	d.body(&hclsyntax.Body{Attributes: body.Attributes, Blocks: others}, s)
	complete := !d.diags.HasErrors()
	forbidsAHost := slices.ContainsFunc(s.Fixtures, func(f *Fixture) bool { return f.Forbidden })
	if complete && len(s.Tests) == 0 && !forbidsAHost {
		d.fail(hcl.Range{}, "No tests", "%s has no test block and forbids no host, so it checks nothing. "+
			"Its fixtures serve only its own tests.", s.Path)
	}
	d.fixtures(s.Fixtures)
	for _, test := range s.Tests {
		d.fixtures(test.Fixtures)
		for _, shared := range s.Fixtures {
			if test.fixture(shared.Host) == nil {
				test.Fixtures = append(test.Fixtures, shared)
			}
		}
		for position, step := range test.Steps {
			d.stepArguments(step, position)
			for _, assertion := range step.Assertions {
				assertion.scope, assertion.files = d.scope, files
				if complete { // or else a fixture or a step that was left out would look undeclared
					d.diags = append(d.diags, assertion.checkReferences(test, position)...)
				}
			}
		}
	}
	return d.diags
}

// fixtures finds hosts that are declared twice under different spellings, and reads the routes' files.
func (d *decoder) fixtures(fixtures []*Fixture) {
	declared := map[string]hcl.Range{}
	for _, fixture := range fixtures {
		if first, repeated := declared[fixture.Host]; repeated {
			d.fail(fixture.Range, "Duplicate block",
				"This host's fixture is already declared at %s. Merge the two.", Place(first))
		}
		declared[fixture.Host] = fixture.Range
		for _, route := range fixture.Routes {
			if route.File == "" {
				continue
			}
			var err error
			if route.Body, err = d.files.readBytes(route.File); err != nil {
				d.fail(route.At("file"), "Cannot read a file", "%s: %v.", route.File, err)
			}
		}
	}
}

// readBytes reads a file without decoding it, as a web server would.
func (f *Files) readBytes(path Path) (string, error) {
	f.remember(string(path))
	file, err := f.open(string(path))
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxRouteFileBytes+1))
	if len(content) > maxRouteFileBytes {
		return "", tooLarge(maxRouteFileBytes)
	}
	return string(content), cmp.Or(errors.Unwrap(err), err)
}

// Fixture returns the test's fixture for a host, however that is spelt, or nil.
func (t *Test) Fixture(host string) *Fixture {
	if canonical, err := FixtureHost(host); err == nil {
		host = canonical
	}
	return t.fixture(host)
}

func (t *Test) fixture(host string) *Fixture {
	if i := slices.IndexFunc(t.Fixtures, func(f *Fixture) bool { return f.Host == host }); i >= 0 {
		return t.Fixtures[i]
	}
	return nil
}

// FixtureHost gives one spelling to a fixture's name: ASCII, lower-case, and without port 80 or 443.
// Unlike an allowlist entry, it may be any address.
func FixtureHost(name string) (string, error) {
	if address, err := netip.ParseAddr(name); err == nil && address.Is6() {
		name = "[" + name + "]"
	}
	u, err := allow.Parse("http://" + strings.TrimSpace(name))
	if err != nil || u.Path != "/" || u.Query != "" {
		return "", errors.New(`a fixture is named by one host, such as "www.example.com" or "127.0.0.1:9511", ` +
			`with no scheme, path or wildcard`)
	}
	if u.Port == 443 {
		u.Port = 80
	}
	return u.Authority(), nil
}

func (f *Fixture) check() (diags hcl.Diagnostics) {
	host, err := FixtureHost(f.Host)
	if err != nil {
		return hcl.Diagnostics{Errorf(f.Range, "Invalid host", "%q cannot be a fixture: %v.", f.Host, err)}
	}
	f.Host = host
	if f.Forbidden && f.OpenAPI != "" {
		diags = append(diags, Errorf(f.At("openapi"), "Conflicting attributes",
			"A forbidden host must get no requests, so there are none to check. Remove openapi or forbidden."))
	}
	diags = append(diags, f.checkMCP()...)
	if f.ResolvesTo == cty.NilVal {
		return diags
	}
	u, _ := allow.Parse("http://" + host)
	if _, isAddress := u.Address(); isAddress || u.IsLoopback() {
		return append(diags, Errorf(f.At("resolves_to"), "Invalid value",
			"%s is never looked up. Remove resolves_to.", u.Host))
	}
	values := []cty.Value{f.ResolvesTo}
	if f.ResolvesTo.CanIterateElements() {
		values = f.ResolvesTo.AsValueSlice()
	}
	for _, value := range values {
		address, err := parsed(value, netip.ParseAddr)
		if err != nil {
			return append(diags, Errorf(f.At("resolves_to"), "Invalid value",
				`Invalid resolves_to: it must be an address, such as "10.0.0.5", or a list of them.`))
		}
		f.Addresses = append(f.Addresses, address)
	}
	return diags
}

func (r *Route) setDefaults() { r.Status = 200 }

func (r *Route) check() (diags hcl.Diagnostics) {
	if r.Status < 200 || r.Status > 599 {
		diags = append(diags, Errorf(r.At("status"), "Invalid value", "Invalid status: it must be from 200 to 599."))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(r.Headers[name]) {
			diags = append(diags, Errorf(r.At("headers"), "Invalid header",
				"The name or the value of %q holds a character that a header cannot.", name))
		}
	}
	bodies := slices.DeleteFunc([]string{"body", "json", "file"}, func(name string) bool { return !r.Has(name) })
	if len(bodies) > 1 {
		diags = append(diags, Errorf(r.At(bodies[1]), "Conflicting attributes",
			"A route has one answer. Keep either %s or %s.", bodies[0], bodies[1]))
	}
	return diags
}
