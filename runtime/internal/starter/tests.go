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

// tests is what the template needs of a test file.
type tests struct {
	Outside  string
	Calls    []call
	Refusals []refusal
}

// call is one that succeeds. Its Arguments and Reply are HCL.
type call struct {
	Tool, Arguments, Host, Reply, RedirectError string
	ReadsRobots, Approve                        bool
}

// refusal is a call that sends nothing.
type refusal struct{ Name, Tool, Arguments, Error string }

func newTests(catalog *runtime.Catalog, spec *openapi.Overview) tests {
	t := tests{Outside: "outside.example.invalid"}
	for _, block := range catalog.Blocks() {
		if block.Kind == tool.WebReader {
			t.reader(block)
		} else {
			t.api(catalog, block, spec)
		}
	}
	return t
}

func (t *tests) reader(block *runtime.Block) {
	name, host := block.Tools[0].Name, block.AllowedHosts[0]
	page := host.Origins()[0]
	if host.Wildcard {
		page.Host = "www." + page.Host
	}
	t.Calls = append(t.Calls, call{
		Tool: name, Arguments: "{ url = " + quote(page.String()) + " }", Host: page.Authority(),
		Reply: `body = "<title>Home</title><p>Welcome.</p>"`, RedirectError: string(tool.RedirectNotAllowed), ReadsRobots: true,
	})
	outside := "{ url = " + quote("https://"+t.Outside+"/") + " }"
	t.Refusals = append(t.Refusals, refusal{"another host is refused", name, outside, string(tool.DomainNotAllowed)})
}

func (t *tests) api(catalog *runtime.Catalog, block *runtime.Block, spec *openapi.Overview) {
	if found, ok := simplestCall(catalog, block.Tools); ok {
		t.Calls = append(t.Calls, found)
		if found.Approve {
			t.Refusals = append(t.Refusals, refusal{"a write that nobody approves is not sent", found.Tool, found.Arguments, string(tool.ApprovalRequired)})
		}
	} else if len(block.Tools) > 0 {
		t.Refusals = append(t.Refusals, refusal{"a call that lacks its arguments is refused", block.Tools[0].Name, "", string(tool.InvalidArguments)})
	}
	for _, op := range spec.Operations {
		if name := block.Name + "-" + op.Name; !tool.IsRead(op.Method) && catalog.Tool(name) == nil {
			t.Refusals = append(t.Refusals, refusal{op.Name + " is not offered", name, "", string(tool.UnknownTool)})
			return
		}
	}
}

// simplestCall finds the tool with the fewest required arguments for which "1" will do.
func simplestCall(catalog *runtime.Catalog, tools []*tool.Tool) (call, bool) {
	arguments := map[*tool.Tool]map[string]string{}
	for _, t := range tools {
		arguments[t] = map[string]string{}
		for _, p := range t.Operation.Parameters {
			if p.Required && p.Argument != "" {
				arguments[t][p.Argument] = "1"
			}
		}
	}
	for _, t := range slices.SortedStableFunc(slices.Values(tools), func(a, b *tool.Tool) int { return len(arguments[a]) - len(arguments[b]) }) {
		text, _ := json.Marshal(arguments[t]) // strings cannot fail
		request, _ := catalog.DryRun(t.Name, text)
		if u, err := allow.Parse(request.URL); err == nil {
			return call{
				Tool: t.Name, Arguments: object(arguments[t]), Approve: t.Approval, Host: u.Authority(),
				Reply: "json = { ok = true }", RedirectError: string(tool.HTTPStatus),
			}, true
		}
	}
	return call{}, false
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
