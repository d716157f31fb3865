package dsl

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// OtherValue stands for every text that a policy does not compare a variable with.
const OtherValue = "(any other value)"

// Choices says which values of a variable can make a difference to a policy.
type Choices struct {
	// Values is every such value, if they are Complete. Otherwise it is just those that the policy tests for.
	Values   []cty.Value
	Complete bool
	// Undeclared are the values that the policy tests for, and that neither the default nor an environment gives.
	Undeclared []cty.Value
	// At is the variable's block.
	At hcl.Range
}

// Choices works out, for each variable that the policy uses, which values matter. They are complete for a
// bool, for a text that a validation keeps to a list, and for one that is only ever tested against written
// texts: with ==, != or contains, or as the key of a written map.
func (p *Policy) Choices() map[string]Choices {
	if len(p.variables) == 0 {
		return nil
	}
	uses := p.syntax.variableUses()
	all := map[string]Choices{}
	for _, v := range p.variables {
		use := uses[v.Name]
		if use == nil {
			continue
		}
		choices := Choices{Values: use.tested, At: v.Range}
		switch listed := p.syntax.listedBy(v); {
		case v.scalarType() == cty.Bool:
			choices.Values, choices.Complete = []cty.Value{cty.True, cty.False}, true
		case v.scalarType() != cty.String:
		case listed != nil:
			choices.Values, choices.Complete = listed, true
		case use.tests == use.references:
			choices.Values, choices.Complete = append(slices.Clone(use.tested), cty.StringVal(OtherValue)), true
		}
		if v.scalarType() == cty.Bool && use.isCondition {
			use.tested = choices.Values
		}
		choices.Undeclared = slices.DeleteFunc(slices.Clone(use.tested), func(value cty.Value) bool {
			return p.declaresValue(v, value)
		})
		all[v.Name] = choices
	}
	return all
}

// declaresValue reports whether a variable has a value by default or in some environment.
func (p *Policy) declaresValue(v *variable, value cty.Value) bool {
	var declared []cty.Value
	if v.Default != nil {
		fallback, _ := v.Default.Value(nil)
		declared = append(declared, fallback)
	}
	for _, e := range p.environments {
		if given, ok := e.Variables[v.Name]; ok {
			declared = append(declared, given)
		}
	}
	return slices.ContainsFunc(declared, func(other cty.Value) bool {
		converted, err := convert.Convert(other, value.Type())
		return err == nil && converted.RawEquals(value)
	})
}

// scalarType is the type that the variable declares, or else that of its default. With neither it is text.
func (v *variable) scalarType() cty.Type {
	switch {
	case v.Type != nil:
		return map[string]cty.Type{"bool": cty.Bool, "string": cty.String}[hcl.ExprAsKeyword(v.Type)]
	case v.Default == nil:
		return cty.String
	}
	if value, _ := v.Default.Value(nil); value.Type().IsPrimitiveType() {
		return value.Type()
	}
	return cty.NilType
}

// listedBy returns the texts to which a validation of the form contains([…], var.NAME) keeps a variable.
func (s *syntax) listedBy(v *variable) []cty.Value {
	for _, rule := range v.Validations {
		if call, ok := s.unwrap(rule.Condition).(*hclsyntax.FunctionCallExpr); ok && call.Name == "contains" {
			if name, texts := s.variableTest(call); name == v.Name {
				return texts
			}
		}
	}
	return nil
}

// variableUse counts the references to a variable, and those of them that only test it against written texts.
type variableUse struct {
	references, tests int
	tested            []cty.Value
	// isCondition is set if it helps to choose the branch of a conditional.
	isCondition bool
}

func (s *syntax) variableUses() map[string]*variableUse {
	uses, summaries := map[string]*variableUse{}, s.summarizer()
	use := func(name string) *variableUse {
		if uses[name] == nil {
			uses[name] = new(variableUse)
		}
		return uses[name]
	}
	visit := func(node hclsyntax.Node) hcl.Diagnostics {
		if conditional, ok := node.(*hclsyntax.ConditionalExpr); ok {
			for _, name := range summaries.of(conditional.Condition).variables {
				use(name).isCondition = true
			}
		}
		if reference, ok := node.(*hclsyntax.ScopeTraversalExpr); ok && reference.Traversal.RootName() == "var" {
			for _, name := range referencedNames(reference.Traversal, s.variables) {
				use(name).references++
			}
		} else if name, texts := s.variableTest(node); name != "" {
			use(name).tests++
			use(name).tested = append(use(name).tested, texts...)
		}
		return nil
	}
	for _, attribute := range s.attributes() {
		if attribute.Name != "error_message" {
			_ = hclsyntax.VisitAll(attribute.Expr, visit)
		}
	}
	for _, local := range s.locals {
		_ = hclsyntax.VisitAll(local.Expr.(hclsyntax.Expression), visit)
	}
	return uses
}

// variableTest recognises an expression that does nothing with a variable but compare it with some written texts.
func (s *syntax) variableTest(node hclsyntax.Node) (variable string, texts []cty.Value) {
	var subject hcl.Expression
	var against []hclsyntax.Expression
	switch e := node.(type) {
	case *hclsyntax.BinaryOpExpr:
		if e.Op != hclsyntax.OpEqual && e.Op != hclsyntax.OpNotEqual {
			return "", nil
		}
		subject, against = e.LHS, []hclsyntax.Expression{e.RHS}
		if variableName(e.RHS) != "" {
			subject, against = e.RHS, []hclsyntax.Expression{e.LHS}
		}
	case *hclsyntax.IndexExpr:
		subject, against = e.Key, s.keys(e.Collection)
	case *hclsyntax.FunctionCallExpr:
		if len(e.Args) < 2 {
			return "", nil
		}
		subject = e.Args[1]
		if list, ok := s.unwrap(e.Args[0]).(*hclsyntax.TupleConsExpr); ok && e.Name == "contains" {
			against = list.Exprs
		} else if e.Name == "lookup" {
			against = s.keys(e.Args[0])
		}
	}
	if variableName(subject) == "" || len(against) == 0 {
		return "", nil
	}
	for _, expr := range against {
		text, diags := s.unwrap(expr).Value(nil)
		if diags.HasErrors() || !text.IsKnown() || text.IsNull() || text.Type() != cty.String {
			return "", nil
		}
		texts = append(texts, text)
	}
	return variableName(subject), slices.Clip(texts)
}

// keys lists the keys of a map that is written out.
func (s *syntax) keys(expr hcl.Expression) (keys []hclsyntax.Expression) {
	if object, ok := s.unwrap(expr).(*hclsyntax.ObjectConsExpr); ok {
		for _, item := range object.Items {
			keys = append(keys, item.KeyExpr)
		}
	}
	return keys
}

// variableName is the NAME of an expression that is just var.NAME, or else empty.
func variableName(expr hcl.Expression) string {
	reference, ok := expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(reference.Traversal) != 2 || reference.Traversal.RootName() != "var" {
		return ""
	}
	return traversedName(reference.Traversal[1])
}
