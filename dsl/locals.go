package dsl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// locals puts local.NAME in scope, evaluating each after those that it refers to. It returns them as written.
func (d *decoder) locals(blocks hclsyntax.Blocks) hcl.Attributes {
	declared := d.declareLocals(blocks)
	values, started := map[string]cty.Value{}, map[string]bool{}
	var evaluate func(name string) cty.Value
	evaluate = func(name string) cty.Value {
		if value, done := values[name]; done {
			return value
		}
		local := declared[name]
		if started[name] {
			d.fail(local.NameRange, "Circular local", "local.%s depends on itself.", name)
			return cty.DynamicVal
		}
		started[name] = true
		needed := map[string]cty.Value{}
		for _, reference := range local.Expr.Variables() {
			if other := localName(reference); declared[other] != nil {
				needed[other] = evaluate(other)
			}
		}
		d.scope.Variables["local"] = cty.ObjectVal(needed)
		values[name] = d.evaluate(local.Expr)
		return values[name]
	}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		evaluate(name)
	}
	d.scope.Variables["local"] = cty.ObjectVal(values)
	return declared
}

func (d *decoder) declareLocals(blocks hclsyntax.Blocks) hcl.Attributes {
	declared := hcl.Attributes{}
	for _, block := range blocks {
		if len(block.Labels) > 0 {
			d.fail(block.DefRange(), "Wrong number of labels", "Write it as locals { … }.")
		}
		attributes, diags := block.Body.JustAttributes()
		d.diags = append(d.diags, diags...)
		for name, attribute := range attributes {
			if first := declared[name]; first != nil {
				d.fail(attribute.NameRange, "Duplicate local", "local.%s is already set at %s.", name, Place(first.NameRange))
			}
			declared[name] = attribute
		}
	}
	return declared
}

// localName is the NAME of a reference to local.NAME, or else empty.
func localName(reference hcl.Traversal) string {
	if reference.RootName() == "local" && len(reference) > 1 {
		if step, ok := reference[1].(hcl.TraverseAttr); ok {
			return step.Name
		}
	}
	return ""
}
