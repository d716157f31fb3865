package runtime

import (
	"context"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/known"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// compileKnown compiles the known blocks, before the rules that name them.
func (c *compiler) compileKnown() {
	c.known = map[string]*known.Set{}
	for _, block := range c.policy.Known {
		set, diags := known.Compile(block)
		c.diags = append(append(c.diags, diags...), extension.CheckName(block.Name, block.Range)...)
		if c.known[block.Name] != nil {
			c.fail(block.Range, "Duplicate name", "Another known block is also named %q. Rename one.", block.Name)
		}
		c.known[block.Name] = set
	}
}

// bindKnown ties each set's sources to the tools, once those are compiled.
func (c *compiler) bindKnown() {
	for _, block := range c.policy.Known {
		c.diags = append(c.diags, c.known[block.Name].Bind(c.all.list)...)
	}
}

// checkLookups reports the lookups whose arguments would be refused whoever the caller is.
func (c *compiler) checkLookups(catalog *Catalog) {
	for _, block := range c.policy.Known {
		for _, lookup := range block.Lookups {
			call := catalog.newCall(lookup.Tool, lookup.Arguments)
			if _, refusal := call.prepare(); refusal != nil && refusal.Code != tool.AuthFailed {
				c.fail(lookup.At("arguments"), "Invalid lookup", "This call would be refused: %v.", refusal)
			}
		}
	}
}

// LookUp makes a lookup's call as this call's caller, through the whole pipeline, and returns what its select
// gives. The tool need not be in the caller's profile, and nobody is asked about it.
func (c *call) LookUp(ctx context.Context, lookup *known.Source) (outputs []string, failure *tool.Error) {
	view := *c.catalog
	view.offered, view.approve, view.alwaysAsks = view.all, nil, false
	view.takeReply = func(ctx context.Context, reply *shape.Reply) {
		outputs, failure = lookup.Outputs(ctx, c.Caller, lookup.Tools[0], reply)
	}
	if result := view.Call(ctx, lookup.Label, lookup.Arguments); result.Error != nil {
		return nil, result.Error
	}
	return outputs, failure
}

// learn shows the reply of a source of known values to the rules, and hands a lookup's to whoever made it.
func (c *call) learn(ctx context.Context, reply *shape.Reply) {
	ctx, cancel := context.WithTimeout(ctx, c.Tool.Limits.Timeout)
	defer cancel()
	c.showRules(ctx, reply)
	if take := c.catalog.takeReply; take != nil {
		take(ctx, reply)
		reply.Body, reply.Text = nil, ""
	}
}
