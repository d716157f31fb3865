package runtime

import (
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/tool"
)

func (c *compiler) openAPI(declared *dsl.OpenAPI) {
	imported, diags := openapi.Compile(c.policy, declared)
	c.diags = append(c.diags, diags...)
	if imported == nil {
		return
	}
	block := &Block{Block: declared.Block, Kind: tool.OpenAPI, Tools: imported.Tools}
	block.Auth = imported.Auth
	block.bind = func(gate *egress.Gate, options Options) tool.Preparer {
		return imported.Preparer(gate, options.ReadResponse)
	}
	c.add(block, imported.ServerURL)
}

// Contract is an import's operations as its spec describes them, for a fixture that stands in for the API.
type Contract = openapi.Contract

// OpenContract reads a block's spec afresh. The block must be one that compiles.
func OpenContract(policy *dsl.Policy, block *dsl.OpenAPI) (*Contract, error) {
	return openapi.OpenContract(policy, block)
}

// What the derived probes need of the argument checks.
var (
	CompilePattern  = check.CompilePattern
	DecodeValue     = check.DecodeValue
	DecodeArguments = check.DecodeArguments
	NewChecker      = check.New
)
