package starter

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/tool"
)

const outsideHost = "outside.example.invalid"

const testsHeader = `# "skrun test" runs these in a sealed network, where only the fixtures exist. It needs no secrets.
# It also derives probes of its own from the policy.

fixture %q { forbidden = true }`

const reachesItsHost = `
  fixture %s {
    route "/{path...}" { %s }
  }

  assert { condition = result.status == 200 }
}`

const redirectsOutside = `route "/{path...}" {
      status = 302
      headers = { Location = "https://%[1]s/" }
    }
  }

  assert { condition = length(requests[%[1]q]) == 0 }
}`

// A call is what a test asks of a tool. Its arguments are HCL, and may be empty.
type call struct {
	tool, arguments string
	approve         bool
}

func testsFor(catalog *runtime.Catalog, options Options) []byte {
	f := new(file)
	f.line(testsHeader, outsideHost)
	for _, block := range catalog.Blocks() {
		switch block.Kind {
		case tool.WebReader:
			f.readerTests(block)
		case tool.MCP:
			f.serverTests(catalog, block, options.Server)
		default:
			f.apiTests(catalog, block, options.Overview)
		}
	}
	return f.formatted()
}

// openTest starts a test block. An empty code expects success.
func (f *file) openTest(name string, c call, expected tool.Code) {
	f.line("\ntest %s {\ntool = %s", quote(name), quote(c.tool))
	if c.arguments != "" {
		f.line("arguments = %s", c.arguments)
	}
	if c.approve {
		f.line("approve = true")
	}
	if expected != "" {
		f.line("expect_error = %q", expected)
	}
}

// refusalTest is a test of a call that sends nothing.
func (f *file) refusalTest(name, toolName, arguments string, expected tool.Code) {
	f.openTest(name, call{tool: toolName, arguments: arguments}, expected)
	f.line("}")
}

// hostTests show that a call reaches its host, and that a redirect from there fails with a code.
func (f *file) hostTests(c call, host, reply string, redirected tool.Code) {
	f.openTest(c.tool+" reaches its host", c, "")
	f.line(reachesItsHost, quote(host), reply)
	f.openTest(c.tool+" follows no redirect out of the allowlist", c, redirected)
	f.line("\nfixture %s {", quote(host))
	if redirected == tool.RedirectNotAllowed { // a reader asks for robots.txt first
		f.line("route \"/robots.txt\" { status = 404 }\n")
	}
	f.line(redirectsOutside, outsideHost)
}

func (f *file) readerTests(block *runtime.Block) {
	name, host := block.Tools[0].Name, block.AllowedHosts[0]
	page := host.Origins()[0]
	if host.Wildcard {
		page.Host = "www." + page.Host
	}
	read := call{tool: name, arguments: object(map[string]string{"url": page.String()})}
	f.hostTests(read, page.Authority(), `body = "<title>Home</title><p>Welcome.</p>"`, tool.RedirectNotAllowed)
	outside := object(map[string]string{"url": "https://" + outsideHost + "/"})
	f.refusalTest("another host is refused", name, outside, tool.DomainNotAllowed)
}

func (f *file) apiTests(catalog *runtime.Catalog, block *runtime.Block, spec *openapi.Overview) {
	simplest, host := simplestCall(catalog, block.Tools)
	if host != "" {
		f.hostTests(simplest, host, "json = { ok = true }", tool.HTTPStatus)
	} else if len(block.Tools) > 0 {
		f.refusalTest("a call that lacks its arguments is refused", block.Tools[0].Name, "", tool.InvalidArguments)
	}
	if simplest.approve {
		f.refusalTest("a write that nobody approves is not sent", simplest.tool, simplest.arguments, tool.ApprovalRequired)
	}
	for _, op := range spec.Operations {
		if name := block.Name + "-" + op.Name; !tool.IsRead(op.Method) && catalog.Tool(name) == nil {
			f.refusalTest(op.Name+" is not offered", name, "", tool.UnknownTool)
			return
		}
	}
}

// simplestCall finds the tool with the fewest required arguments for which "1" will do, and the host
// that it reaches. That is empty if there is no such tool.
func simplestCall(catalog *runtime.Catalog, tools []*tool.Tool) (simplest call, host string) {
	arguments := map[*tool.Tool]map[string]string{}
	for _, t := range tools {
		arguments[t] = map[string]string{}
		for _, p := range t.Operation.Parameters {
			if p.Required && p.Argument != "" {
				arguments[t][p.Argument] = "1"
			}
		}
	}
	fewestFirst := func(a, b *tool.Tool) int { return len(arguments[a]) - len(arguments[b]) }
	for _, t := range slices.SortedStableFunc(slices.Values(tools), fewestFirst) {
		text, _ := json.Marshal(arguments[t]) // strings cannot fail
		request, _ := catalog.DryRun(t.Name, text)
		if u, err := allow.Parse(request.URL); err == nil {
			return call{t.Name, object(arguments[t]), t.Approval}, u.Authority()
		}
	}
	return call{}, ""
}

func object(members map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		key := name
		if !hclsyntax.ValidIdentifier(name) || slices.Contains([]string{"for", "null", "true", "false"}, name) {
			key = quote(name)
		}
		pairs = append(pairs, key+" = "+quote(members[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
