package runtime

import (
	"reflect"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/credential"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/mcp"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/internal/rules"
	"github.com/skrun/skrun/runtime/internal/web"
	"github.com/skrun/skrun/runtime/tool"
)

// The three lists of all that the pipeline can run. A tool block or an auth block that is in none does
// not compile. Rules are asked in this order.
var (
	kindTypes = []kindType{
		kindOf(tool.WebReader, fromPolicy(web.Compile)),
		kindOf(tool.OpenAPI, fromPolicy(openapi.Compile)),
		kindOf(tool.MCP, fromPolicy(mcp.Compile)),
		kindOf(tool.Native, compileNative),
	}
	credentialTypes = []credential.Type{
		credential.Bearer, credential.Basic, credential.APIKey, credential.Callback,
		credential.OAuth2, credential.TokenExchange,
	}
	ruleTypes = []extension.NewRule{
		rules.Approval, rules.RateLimit, rules.CallerRateLimit,
		rules.Otherwise, rules.LinkHosts, rules.Budget, rules.Known, rules.Remember, rules.HiddenFields,
	}
)

// kindType compiles the tool blocks of one Go type. The kind is nil if faults leave nothing to check further.
type kindType struct {
	name     tool.Kind
	declared reflect.Type
	compile  func(*compiler, dsl.ToolBlock) (extension.Kind, hcl.Diagnostics)
}

func kindOf[B dsl.ToolBlock](name tool.Kind, compile func(*compiler, B) (extension.Kind, hcl.Diagnostics)) kindType {
	return kindType{name, reflect.TypeFor[B](), func(c *compiler, b dsl.ToolBlock) (extension.Kind, hcl.Diagnostics) {
		return compile(c, b.(B))
	}}
}

// fromPolicy is for a kind that needs nothing of the program's Options.
func fromPolicy[B any](
	compile func(*dsl.Policy, B) (extension.Kind, hcl.Diagnostics),
) func(*compiler, B) (extension.Kind, hcl.Diagnostics) {
	return func(c *compiler, block B) (extension.Kind, hcl.Diagnostics) { return compile(c.policy, block) }
}
