package runtime

import (
	"context"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/native"
	"github.com/skrun/skrun/runtime/tool"
)

// Function is a Go function that can serve as a native tool. Func makes one.
type Function struct{ native *native.Function }

// Func makes a native tool of a function, which must be safe for concurrent use.
//
// Arguments is a struct, and gives the tool's schema: a field has its json name, is required unless
// it is tagged omitempty or omitzero, and is described by its jsonschema tag. Each refine may then
// add to the schema what a type cannot say, such as an enum or a maximum.
//
// The client, an *http.Client, reaches only what the block allows, attaches the block's credentials,
// and stops working when the call ends. The reply becomes the result's body, as JSON. An error that
// wraps a *tool.Error, as the client's do, keeps its code; any other is FUNCTION_FAILED. The model
// reads its text.
func Func[Arguments, Reply any](
	run func(ctx context.Context, client *egress.Client, arguments Arguments) (Reply, error),
	refine ...func(*jsonschema.Schema),
) Function {
	return Function{native.New(run, refine)}
}

func compileNative(c *compiler, block *dsl.Native) (extension.Kind, hcl.Diagnostics) {
	function := func(name string) *native.Function { return c.options.Native[name].native }
	return native.Program{Function: function, MayLack: c.options.WithoutNative}.Compile(block)
}

// checkFunctionsDeclared reports each of the program's functions that the policy does not declare.
func (c *compiler) checkFunctionsDeclared() {
	if len(c.options.Native) == 0 || c.policy.Faulty {
		return
	}
	declared := c.all.filter(func(t *tool.Tool) bool { return t.Kind == tool.Native })
	for _, name := range slices.Sorted(maps.Keys(c.options.Native)) {
		if declared.byName[name] == nil {
			c.fail(hcl.Range{}, "Undeclared function",
				"Options.Native has %q, which no native block declares, so nobody has reviewed it. "+
					"Declare it or remove it; its name is \"<block>-<function>\".%s",
				name, dsl.Suggest(name, declared.names()))
		}
	}
}
