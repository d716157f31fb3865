package dom

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/css"
)

// declarations are those of one rule or style attribute that bear on what is seen, and that have one importance.
type declarations struct {
	style     style
	deferred  []declaration // Their values depend on the element, through var() or light-dark().
	variables []declaration // These are the custom properties.
}

type declaration struct {
	name  string
	value cssTokens
}

// declarationBlock holds the normal declarations of a rule or a style attribute, and the important ones.
type declarationBlock struct{ normal, important declarations }

func parseStyleAttribute(source string) *declarationBlock {
	var block declarationBlock
	for tokens := range statements(source, nil) {
		block.add(tokens)
	}
	return &block
}

// add reads one declaration.
func (b *declarationBlock) add(tokens cssTokens) {
	before, value := tokens.cut(css.ColonToken)
	if len(before) != 1 {
		return
	}
	list := &b.normal
	if mark := slices.IndexFunc(value, func(t cssToken) bool { return t.text == "!" }); mark >= 0 {
		list, value = &b.important, value[:mark].trimmed()
	}
	if before[0].kind == css.CustomPropertyNameToken {
		list.variables = append(list.variables, declaration{before[0].text, slices.Clone(value)})
		return
	}
	name := before[0].keyword()
	effects := effectsOf(name)
	if effects == 0 || len(value) == 0 {
		return
	}
	if slices.ContainsFunc(value, isSubstituted) {
		list.style.declare(name, unknownValue)
		list.deferred = append(list.deferred, declaration{name, slices.Clone(value)})
		return
	}
	if len(list.deferred) <= maxDeferred {
		list.deferred = slices.DeleteFunc(list.deferred, func(d declaration) bool { return d.name == name })
	}
	list.style.declare(name, valueText(value.String()))
}

// maxDeferred is how many deferred declarations of one list are searched for one that a later declaration replaces.
const maxDeferred = 64

func (d *declarations) isEmpty() bool {
	return d.style.set|d.style.unset == 0 && len(d.variables) == 0
}

func isSubstituted(t cssToken) bool {
	return t.kind == css.FunctionToken && (t.keyword() == "var(" || t.keyword() == "light-dark(")
}

// valueText returns a value in the one spelling that is compared.
func valueText(value string) string {
	if strings.ContainsAny(value, "\n\t\r") || strings.Contains(value, "  ") {
		value = strings.Join(strings.Fields(value), " ")
	}
	return strings.ToLower(unescape(strings.TrimSpace(value)))
}

// A variableScope holds the custom properties that one element declares.
type variableScope struct {
	parent *variableScope
	lists  []*declarations // The strongest comes last.
}

// A substitution writes out one value, with what each var() and light-dark() stands for.
type substitution struct {
	budget *budget
	dark   bool
	// partial is set if styles out of sight may declare a variable, so that its fallback cannot be relied on.
	partial bool
	text    []byte
}

// write reports whether the value could be worked out. Depth counts the variables that led to it.
func (s *substitution) write(value cssTokens, scope *variableScope, depth int) bool {
	const maxDepth, maxBytes = 16, 1000
	for len(value) > 0 {
		if !s.budget.spend(1) || depth > maxDepth || len(s.text)+len(value[0].text) > maxBytes {
			return false
		}
		if !isSubstituted(value[0]) {
			s.text = append(s.text, value[0].text...)
			value = value[1:]
			continue
		}
		inside, rest := value.arguments()
		s.budget.spend(len(inside) / 8)
		first, replacement := inside.cut(css.CommaToken)
		from := scope
		if value[0].keyword() == "var(" {
			if declared, owner := s.lookUp(first.String(), scope); owner != nil {
				replacement, from = declared, owner
			} else if s.partial || len(replacement) == 0 {
				return false
			}
		} else if !s.dark {
			replacement = first
		}
		if !s.write(replacement, from, depth+1) {
			return false
		}
		value = rest
	}
	return true
}

// lookUp returns a variable's value and the scope that declares it, which is nil if none does.
func (s *substitution) lookUp(name string, scope *variableScope) (cssTokens, *variableScope) {
	for ; scope != nil; scope = scope.parent {
		for _, list := range slices.Backward(scope.lists) {
			if !s.budget.spend(1 + len(list.variables)/64) {
				return nil, nil
			}
			for i := len(list.variables) - 1; i >= 0; i-- {
				v := &list.variables[i]
				if v.name != name || len(v.value) == 1 && v.value[0].text == "inherit" {
					continue
				}
				if len(v.value) == 1 && v.value[0].text == "initial" {
					return nil, nil
				}
				return v.value, scope
			}
		}
	}
	return nil, nil
}
