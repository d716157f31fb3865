package runtime

import (
	"encoding/json"
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/probe"
)

// UnknownNames lists the names in a call, of a tool or of its arguments, that neither the policy nor a spec knows.
// A name that the policy leaves out, pins or hides from a profile is known. A test that expects a refusal of a call
// with such a name has probably misspelt it, and would pass whatever the policy said.
func (c *Catalog) UnknownNames(name string, arguments json.RawMessage) []string {
	name, arguments = c.Target(name, arguments)
	if t := c.tools[name]; t != nil {
		schema := t.InputSchema
		if t.CheckedSchema != nil {
			schema = t.CheckedSchema()
		}
		unknown := probe.UndeclaredKeys(schema, arguments)
		if t.Declares != nil {
			unknown = slices.DeleteFunc(unknown, t.Declares)
		}
		return unknown
	}
	if !c.knowsTool(name) {
		return []string{name}
	}
	finder := c.Tool(name)
	if finder == nil {
		return nil
	}
	unknown := probe.UndeclaredKeys(finder.InputSchema, arguments)
	given, _ := jsontree.Parse(arguments) // what is not JSON names nothing
	if wanted := given.Get("name"); wanted.Exists() && !c.knowsTool(wanted.Text) {
		unknown = append(unknown, wanted.Text)
	}
	return unknown
}

func (c *Catalog) knowsTool(name string) bool {
	isLeftOut := func(b *Block) bool { return slices.Contains(b.traits.OtherNames, name) }
	return c.tools[name] != nil || discoveryCheckers[name] != nil || slices.ContainsFunc(c.blocks, isLeftOut)
}
