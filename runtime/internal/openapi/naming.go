package openapi

import (
	"strings"

	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/tool"
)

func (c *compiler) checkNaming() bool {
	const shortest = 16
	before := len(c.diags)
	if least := max(shortest, len(c.Name)+len("-")+len(names.Hashed("", "", 0))); c.MaxNameLength < least {
		c.fail(c.At("max_name_length"), "Invalid value", "Names in this block need a max_name_length of at least %d.", least)
	}
	if c.NamespaceSeparator == "" || names.Clean(c.NamespaceSeparator, ".") != c.NamespaceSeparator {
		c.fail(c.At("namespace_separator"), "Invalid value",
			`A namespace_separator is made of letters, digits, _, - or dots, such as "__".`)
	}
	return len(c.diags) == before
}

// name gives each operation its tool's name. Names are assigned over the whole spec, so the selection changes none.
func (c *compiler) name(selected []*operation) {
	taken, chosen := map[string]bool{}, map[*spec.Entry]*operation{}
	c.specNames = make(map[*spec.Entry]string, len(c.spec.Entries))
	for _, op := range selected {
		chosen[op.Entry] = op
		own := op.settings
		if own.Name == "" {
			continue
		}
		op.tool = &tool.Tool{Name: c.Name + "-" + own.Name}
		if names.Clean(own.Name, "") != own.Name || len(op.tool.Name) > c.MaxNameLength {
			c.fail(own.At("name"), "Invalid name", "%q cannot name a tool. Use at most %d letters, digits, _ and -.",
				op.tool.Name, c.MaxNameLength)
		} else if taken[op.tool.Name] {
			c.fail(own.At("name"), "Duplicate name", "Two operations are named %q. Give each its own name.", own.Name)
		}
		taken[op.tool.Name] = true
	}
	for _, e := range c.spec.Entries {
		op := chosen[e]
		wanted := c.Name + "-" + names.Clean(idOf(e), "")
		name := names.Fit(wanted, idOf(e), c.MaxNameLength)
		if op != nil && op.tool != nil {
			c.specNames[e] = name
			continue
		}
		for route := e.Method + " " + e.Path; taken[name]; route += " " {
			name = names.Hashed(wanted, route, c.MaxNameLength)
		}
		taken[name], c.specNames[e] = true, name
		if op != nil {
			op.tool = &tool.Tool{Name: name}
		}
	}
}

func idOf(e *spec.Entry) string {
	if strings.TrimSpace(e.ID) == "" {
		return names.FromRoute(e.Method, e.Path)
	}
	return e.ID
}
