package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// A Lab is a fresh catalog in a fresh sealed network. It closes when its spec ends, and fails the
// spec if a forbidden or undeclared host had any contact, or a request broke its host's spec.
type Lab struct {
	lab *policytest.Lab
	ctx context.Context
}

// Start compiles a policy and opens a lab on it. Call it inside a spec or a setup node.
func Start(path string, options ...Option) *Lab {
	ginkgo.GinkgoHelper()
	return Load(path, options...).start(nil)
}

// Start opens a lab. Of the options it takes Profile and Approve; the others belong to Load.
func (p *Policy) Start(options ...Option) *Lab {
	ginkgo.GinkgoHelper()
	return p.start(options)
}

func (p *Policy) start(options []Option) *Lab {
	ginkgo.GinkgoHelper()
	caller := callerWith(p.caller, options)
	sealed, err := p.compile()
	check(err)
	lab, err := sealed.NewLab(caller)
	check(err)
	trackLab(lab)
	ctx, cancel := context.WithCancel(context.Background())
	ginkgo.DeferCleanup(func() {
		cancel()
		lab.Close()
		if traffic := lab.Traffic(); len(traffic.Leaks()) > 0 {
			ginkgo.Fail("A forbidden or undeclared host was contacted:\n" + show(traffic))
		}
		if violations := lab.Violations(); len(violations) > 0 {
			ginkgo.Fail(strings.Join(violations, "\n"))
		}
	})
	return &Lab{lab, ctx}
}

// callerWith applies options that may only say who calls.
func callerWith(caller policytest.Caller, options []Option) policytest.Caller {
	ginkgo.GinkgoHelper()
	s := apply(settings{caller: caller}, options)
	if !reflect.ValueOf(s.Options).IsZero() {
		ginkgo.Fail("The policy is already loaded: pass Vars and Runtime to Load.")
	}
	return s.caller
}

// As returns the same lab for another caller, whom only these options describe: Profile, Claims and Approve.
// The two share the hosts, the clock, and all that the catalog has counted or remembered.
func (l *Lab) As(options ...Option) *Lab {
	ginkgo.GinkgoHelper()
	lab, err := l.lab.As(callerWith(policytest.Caller{}, options))
	check(err)
	return &Lab{lab, l.ctx}
}

// Advance moves the lab's clock on, as a step's after does. Rate limits and all that expires go by that clock,
// which otherwise stands still.
func (l *Lab) Advance(by time.Duration) {
	ginkgo.GinkgoHelper()
	if by < 0 {
		ginkgo.Fail("A lab's clock cannot go back.")
	}
	l.lab.Advance(by)
}

func check(err error) {
	ginkgo.GinkgoHelper()
	if err != nil {
		ginkgo.Fail(err.Error())
	}
}

// Args are a call's arguments.
type Args map[string]any

// Result is what a call returned, and the contact that it made.
type Result struct {
	tool.Result
	call *policytest.Call
}

// GomegaString shows the call, its result and its traffic in failure messages.
func (r Result) GomegaString() string { return dsl.Printable(r.call.String()) }

// Call calls a tool. The arguments are Args, JSON text in a string, or anything that encodes as a JSON object.
func (l *Lab) Call(name string, arguments any) Result {
	ginkgo.GinkgoHelper()
	call := l.lab.Call(l.ctx, name, encode(arguments))
	return Result{call.Result, call}
}

func encode(value any) json.RawMessage {
	ginkgo.GinkgoHelper()
	if text, ok := value.(string); ok {
		return json.RawMessage(text)
	}
	text, err := json.Marshal(value)
	check(err)
	return text
}

// Catalog is what the lab's calls go through, for a test that serves it or hands it to an agent.
func (l *Lab) Catalog() *runtime.Catalog { return l.lab.Catalog() }

// Traffic is every lookup, connection and request so far, in order.
func (l *Lab) Traffic() fixtures.Traffic { return l.lab.Traffic() }

// Ungated is the control for a zero. It requests a URL with a client that follows any redirect,
// and returns that client's contact, which counts against no host.
func (l *Lab) Ungated(url string) fixtures.Traffic { return l.lab.Ungated(l.ctx, url, nil) }

// A Host is a fixture. Its methods return it, so that they chain.
type Host struct {
	lab    *policytest.Lab
	name   string
	server *fixtures.Server
}

// Host returns the fixture of a host, which it declares if need be. "example.com" is ports 80 and
// 443, and "example.com:8443" is that port.
func (l *Lab) Host(name string) *Host {
	ginkgo.GinkgoHelper()
	canonical, err := dsl.FixtureHost(name)
	if err != nil {
		ginkgo.Fail(fmt.Sprintf("%q: %v", name, err))
	}
	return &Host{l.lab, canonical, l.lab.Host(canonical)}
}

// Route answers the requests that match a fixtures.Pattern, such as "GET /lights/{id}", with a
// fixtures.Response or any other handler.
func (h *Host) Route(pattern string, handler http.Handler) *Host {
	h.server.Route(pattern, handler)
	return h
}

// Page answers with HTML.
func (h *Host) Page(pattern, html string) *Host { return h.Route(pattern, fixtures.HTML(html)) }

// JSON answers with a value, or with JSON text if the value is a string.
func (h *Host) JSON(pattern string, value any) *Host {
	ginkgo.GinkgoHelper()
	return h.Route(pattern, fixtures.JSON(string(encode(value))))
}

// Redirect answers with a 302.
func (h *Host) Redirect(pattern, location string) *Host {
	return h.Route(pattern, fixtures.Redirect(http.StatusFound, location))
}

// OpenAPI checks each request against the spec of an openapi block, and answers from that spec where there is no route.
func (h *Host) OpenAPI(block string) *Host {
	ginkgo.GinkgoHelper()
	check(h.lab.ServeSpec(h.name, block))
	return h
}

// MCP makes the host stand in for the server of an mcp block, and checks each call against the block's file.
// A request's MCP method gives its Tool and Arguments.
func (h *Host) MCP(block string) *Host {
	ginkgo.GinkgoHelper()
	check(h.lab.ServeMCP(h.name, block))
	return h
}

// Tool answers the calls of one of the MCP server's tools with a value, or with JSON text if the value is a string.
func (h *Host) Tool(name string, value any) *Host {
	ginkgo.GinkgoHelper()
	check(h.lab.AnswerTool(h.name, name, fixtures.JSON(string(encode(value))), false))
	return h
}

// ToolText answers the calls of one of the MCP server's tools with a text.
func (h *Host) ToolText(name, text string) *Host {
	ginkgo.GinkgoHelper()
	check(h.lab.AnswerTool(h.name, name, fixtures.Response{Body: text}, false))
	return h
}

// ToolError answers the calls of one of the MCP server's tools with a text that is marked as an error.
func (h *Host) ToolError(name, text string) *Host {
	ginkgo.GinkgoHelper()
	check(h.lab.AnswerTool(h.name, name, fixtures.Response{Body: text}, true))
	return h
}

// ResolvesTo sets the answer to the host's lookups.
func (h *Host) ResolvesTo(addresses ...string) *Host {
	parsed := make([]netip.Addr, len(addresses))
	for i, address := range addresses {
		parsed[i] = netip.MustParseAddr(address)
	}
	h.lab.Network().Resolve(h.name, parsed...)
	return h
}

// Forbid makes any contact with the host fail the spec.
func (h *Host) Forbid() *Host {
	h.server.Forbid()
	return h
}

// Traffic is all contact with the host so far, even from before it was declared.
func (h *Host) Traffic() fixtures.Traffic { return h.lab.Traffic().To(h.name) }

// Requests are those of Traffic, as an assertion in a test file sees them: a robots.txt with no
// route and a token request are left out, unless they are all there is.
func (h *Host) Requests() []fixtures.Request { return h.lab.Requests(h.name) }

// Addr is the host's canonical name.
func (h *Host) Addr() string { return h.name }
