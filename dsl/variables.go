package dsl

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

type variable struct {
	Source
	Name        string         `label:"name"`
	Description string         `hcl:"description"`
	Type        hcl.Expression `hcl:"type"`
	Default     hcl.Expression `hcl:"default"`
	Nullable    bool           `hcl:"nullable"`
	Sensitive   bool           `hcl:"sensitive"`
	Validations []*validation  `block:"validation"`
}

func (v *variable) setDefaults() { v.Nullable = true }

type validation struct {
	Source
	Condition    hcl.Expression `hcl:"condition,required"`
	ErrorMessage hcl.Expression `hcl:"error_message,required"`
}

// variables puts var.NAME in scope. A variable with a fault is unknown, which raises no further errors.
func (d *decoder) variables(p *Policy, options Options) {
	written := d.environment(p, options.Environment)
	given := d.varFiles(options.VarFiles)
	maps.Copy(written, given)
	values := map[string]cty.Value{}
	for _, v := range p.variables {
		values[v.Name] = d.variable(v, written[v.Name], options, p.missingValueAdvice(v.Name, options.Environment))
	}
	p.environment, p.values, p.given = options.Environment, values, map[string]bool{}
	known := slices.Sorted(maps.Keys(values))
	set := slices.Collect(maps.Keys(given))
	set = slices.AppendSeq(set, maps.Keys(options.Vars))
	set = slices.AppendSeq(set, maps.Keys(options.Values))
	for _, name := range sortedUnique(set) {
		p.given[name] = true
		if _, ok := values[name]; !ok && !options.IgnoreUndeclared {
			d.fail(hcl.Range{}, "Unknown variable",
				"A value is given for %q, which the policy does not declare.%s", name, Suggest(name, known))
		}
	}
	d.scope.Variables["var"] = cty.ObjectVal(values)
	for _, v := range p.variables {
		for _, rule := range v.Validations {
			d.validate(v, rule)
		}
	}
}

func (d *decoder) varFiles(paths []string) map[string]hcl.Expression {
	given := map[string]hcl.Expression{}
	for _, path := range paths {
		attributes, diags := d.files.varFile(path)
		d.diags = append(d.diags, diags...)
		for name, attribute := range attributes {
			given[name] = attribute.Expr
		}
	}
	return given
}

// varFile reads "name = value" lines or, as OpenTofu does, a JSON object whose strings are not templates.
func (f *Files) varFile(path string) (hcl.Attributes, hcl.Diagnostics) {
	text, err := f.ReadText(Path(path), maxPolicyBytes)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		body, diags := f.parseText(path, text)
		if body == nil {
			return nil, diags
		}
		return body.JustAttributes()
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil { // unlike HCL's parser, it bounds the nesting
		return nil, unreadable(path, err)
	}
	f.keep(path, text)
	file, diags := hcljson.Parse(text, path)
	attributes, faults := file.Body.JustAttributes()
	for _, attribute := range attributes {
		value, more := attribute.Expr.Value(nil)
		attribute.Expr = hcl.StaticExpr(value, attribute.Expr.Range())
		faults = append(faults, more...)
	}
	return attributes, append(diags, faults...)
}

func (d *decoder) variable(v *variable, expr hcl.Expression, options Options, ifMissing string) cty.Value {
	want, diags := cty.DynamicPseudoType, hcl.Diagnostics(nil)
	var defaults *typeexpr.Defaults
	if v.Type != nil {
		want, defaults, diags = typeexpr.TypeConstraintWithDefaults(v.Type)
		d.diags = append(d.diags, diags...)
	}
	if v.Sensitive {
		d.fail(v.At("sensitive"), "Invalid value",
			"A variable's value shows in tools.lock and in reports. Refer to a secret with %s.", secretForms)
	}
	fallback := cty.NullVal(cty.DynamicPseudoType)
	if v.Default != nil {
		fallback = d.evaluate(v.Default)
	}
	value, set := options.Values[v.Name]
	text, asText := options.Vars[v.Name]
	switch {
	case set:
	case asText && (want.IsPrimitiveType() || v.Type == nil && !fallback.CanIterateElements()):
		value = cty.StringVal(text)
	case asText:
		value = d.evaluateText("the value given for "+v.Name, text)
	case expr != nil:
		value = d.evaluate(expr)
	case v.Default != nil:
		value = fallback
	default:
		d.fail(v.Range, "Missing variable",
			"%q has no default. %s", v.Name, ifMissing)
		return cty.DynamicVal
	}
	if value.IsNull() && !v.Nullable {
		value = fallback
		if value.IsNull() {
			d.fail(v.At("nullable"), "Invalid value", "%q cannot be null. Give it a value or a default.", v.Name)
			return cty.DynamicVal
		}
	}
	if defaults != nil && !value.IsNull() {
		value = defaults.Apply(value)
	}
	converted, err := convert.Convert(value, want)
	if err != nil {
		d.fail(v.At("type"), "Invalid value", "The value of %q does not fit its type: %s.", v.Name, err)
		return cty.DynamicVal
	}
	return converted
}

func (d *decoder) evaluateText(name, text string) cty.Value {
	expr, diags := hclsyntax.ParseExpression([]byte(text), name, hcl.InitialPos)
	d.diags = append(d.diags, diags...)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return d.evaluate(expr)
}

func (d *decoder) evaluate(expr hcl.Expression) cty.Value {
	value, diags := d.compute(expr)
	d.diags = append(d.diags, diags...)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (d *decoder) validate(v *variable, rule *validation) {
	holds, message := false, "Its condition is not true."
	condition := d.evaluate(rule.Condition)
	if !condition.IsKnown() || primitive(condition, cty.Bool, &holds) == nil && holds {
		return
	}
	_ = primitive(d.evaluate(rule.ErrorMessage), cty.String, &message) // the general message will do
	d.fail(rule.Condition.Range(), "Invalid value", "The value of %q is refused. %s", v.Name, message)
}
