package starter

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/mcp"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/tool"
)

// Server is an MCP server whose list is on the disk.
type Server struct {
	URL allow.URL
	// Spec is the path of the list, as the policy is to write it.
	Spec  string
	Tools mcp.List
	// TokenEnv names the variable that holds its bearer token. It may be empty.
	TokenEnv string
}

const serverReads = `
  # The server marks these as reads, and nothing checks that: read them. Remove read_only to offer
  # writes, each with a person's approval.
  read_only = true
  approval = "writes"`

const serverAsks = `
  # The server marks no tool as a read, so a person must approve each call. To say that one only
  # reads, add: tool "NAME" { effect = "read" }
  approval = "writes"`

const reachesItsServer = `
  fixture %[1]s {
    mcp = %[2]s
    tool %[3]s { json = { ok = true } }
  }

  assert { condition = result.body.ok }
  assert { condition = requests[%[1]s][0].tool == %[3]s }
}`

// selected picks a few reads, or else a few writes, with the least doubtful names.
func (s *Server) selected() (picked []openapi.Procedure) {
	picked = s.Tools.Procedures()
	isWrite := func(p openapi.Procedure) bool { return !p.Reads }
	if reads := slices.DeleteFunc(slices.Clone(picked), isWrite); len(reads) > 0 {
		picked = reads
	}
	doubtAbout := func(p openapi.Procedure) doubt {
		return doubtOf(openapi.OperationInfo{ID: p.Name, Name: p.Name, Method: "GET"})
	}
	slices.SortStableFunc(picked, func(a, b openapi.Procedure) int { return cmp.Compare(doubtAbout(a), doubtAbout(b)) })
	return picked[:min(len(picked), maxSelected)]
}

func (s *Server) write(f *file) {
	selected := s.selected()
	f.line("\nmcp \"server\" { # the tools server-<name>")
	f.line("server_url = %s", quote(s.URL.String()))
	f.line("\n# The model sees this file, never the live list. \"skrun vendor\" downloads it again.")
	f.line("spec = %s", quote(s.Spec))
	f.line("\n# To offer more, add a name from that file, and see with \"skrun diff\" what that allows.\ninclude = [")
	for _, p := range selected {
		name := p.Name
		if strings.ContainsAny(name, "*?: ") { // which would make it a pattern
			name = names.Clean(name, "")
		}
		f.line("%s,", quote(name))
	}
	f.line("]")
	if selected[0].Reads {
		f.line(serverReads)
	} else {
		f.line(serverAsks)
	}
	if s.TokenEnv != "" {
		f.line("\n# A secret is read only when a request needs it, and never shown to the model.")
		f.line("auth \"bearer\" {\ntoken = secret_env(%s)\n}", quote(s.TokenEnv))
	}
	f.line("}")
}

func (f *file) serverTests(catalog *runtime.Catalog, block *runtime.Block, s *Server) {
	for _, t := range block.Tools {
		sample, err := catalog.Sample(t)
		if err != nil {
			continue
		}
		c := call{t.Name, asHCL(sample.Arguments), t.Approval}
		f.openTest(t.Name+" reaches its server", c, "")
		f.line(reachesItsServer, quote(s.URL.Authority()), quote(block.Name), quote(t.Operation.ID))
		if t.Approval {
			f.refusalTest("a write that nobody approves is not sent", t.Name, c.arguments, tool.ApprovalRequired)
		}
		break
	}
	for _, p := range s.Tools.Procedures() {
		name := names.Fit(block.Name+"-"+names.Clean(p.Name, ""), p.Name, dsl.NewMCP("").MaxNameLength)
		if catalog.Tool(name) == nil {
			f.refusalTest(name+" is not offered", name, "", tool.UnknownTool)
			return
		}
	}
}

func asHCL(text json.RawMessage) string {
	var value ctyjson.SimpleJSONValue
	_ = value.UnmarshalJSON(text) // a sample is JSON
	return string(hclwrite.TokensForValue(value.Value).Bytes())
}
