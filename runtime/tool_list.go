package runtime

import (
	"context"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/mcp"
	"github.com/skrun/skrun/runtime/tool"
)

// DownloadToolList asks the server of an mcp block for all its tools, and returns what the block's spec file should
// hold. That file need not exist. The requests go through the block's own gate, with its credentials and no caller.
func DownloadToolList(ctx context.Context, policy *dsl.Policy, declared *dsl.MCP, options Options) ([]byte, error) {
	c := &compiler{options: options, compiled: &compiled{policy: policy}}
	block := &Block{Block: declared.Block, Kind: tool.MCP, traits: extension.Traits{ServerURL: declared.ServerURL}}
	c.checkGate(block)
	if c.diags.HasErrors() {
		return nil, policy.Err(c.diags)
	}
	u, err := allow.Parse(declared.ServerURL)
	if err != nil {
		return nil, err
	}
	gate := egress.New(block.gateConfig(options, new(egress.Secrets)))
	defer gate.Close()
	list, err := mcp.Download(ctx, gate, declared, u)
	if err != nil {
		return nil, err
	}
	return list.File(), nil
}
