package bind

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
)

// A spec may declare a name that would undo the policy: one that changes the request's method or route, or one that
// a server could take for a name that the policy controls. A model is offered it only if the policy names it too.

// Frameworks and proxies take the method, the path or the host from these names, which are folded.
var (
	methodOverrides  = []string{"xhttpmethod", "xhttpmethodoverride", "xmethodoverride"}
	reroutingHeaders = []string{
		"forwarded", "xenvoyoriginalpath", "xforwardedhost", "xforwardedmethod", "xforwardedpath", "xforwardedport",
		"xforwardedprefix", "xforwardedproto", "xforwardedscheme", "xforwardedserver", "xforwardeduri", "xforwardedurl",
		"xhost", "xhttphostoverride", "xoriginalhost", "xoriginalmethod", "xoriginaluri", "xoriginalurl", "xoverrideurl",
		"xrewriteurl", "xscriptname",
	}
)

// overridesMethod reports whether a framework takes a name in a query or a body for the request's method.
// PHP reads a dot as an underscore.
func overridesMethod(name string) bool {
	name = strings.Trim(name, " []")
	// Each name sought starts with x or with punctuation, so most names need not be folded.
	if name != "" && 'a' <= name[0] && name[0] < 'x' {
		return false
	}
	folded := fold(name)
	isMarked := strings.IndexAny(name, "_.$") == 0
	return strings.EqualFold(name, "_method") || strings.EqualFold(name, ".method") ||
		isMarked && folded == "httpmethod" || slices.Contains(methodOverrides, folded)
}

// withholdParameters drops the parameters outside the body that would undo the policy.
func (s *binder) withholdParameters() {
	headers := s.controlledHeaders()
	s.parameters = slices.DeleteFunc(s.parameters, func(param *parameter) bool {
		name, undoes := param.Name.Name, false
		switch param.In {
		case openapi3.ParameterInHeader:
			undoes = isReroutingHeader(name) || slices.Contains(headers, fold(name))
		case openapi3.ParameterInQuery, openapi3.ParameterInCookie:
			undoes = s.guardedNameFault(name, param.source(), false) != ""
		}
		if !undoes || param.rule != nil || s.lists(param.Name) {
			return false
		}
		isInTemplate := func(pair string) bool { return strings.HasPrefix(pair+"=", name+"=") }
		if param.required && !slices.ContainsFunc(s.template.Query, isInTemplate) {
			s.warnWithheld(param.Name)
		}
		return true
	})
}

func isReroutingHeader(name string) bool {
	dashed := strings.ReplaceAll(name, "_", "-") // which is how CGI and its heirs see it
	return slices.Contains(methodOverrides, fold(name)) || slices.Contains(reroutingHeaders, fold(name)) ||
		egress.OwnsHeader(dashed) || strings.EqualFold(dashed, "Content-Type")
}

// controlledHeaders lists, folded, the headers that the policy supplies or binds.
func (s *binder) controlledHeaders() (folded []string) {
	add := func(in, name string) {
		if in == openapi3.ParameterInHeader {
			folded = append(folded, fold(name))
		}
	}
	for _, name := range s.Supplied {
		add(name.In, name.Name)
	}
	for _, optional := range s.Unmatched {
		if Binds(optional) {
			add(optional.In, optional.WireName)
		}
	}
	for _, param := range s.parameters {
		if param.rule.binds() {
			add(param.In, param.Name.Name)
		}
	}
	return folded
}

// lists reports whether the operation's arguments name a parameter outside the body.
func (s *binder) lists(param Name) bool {
	return slices.ContainsFunc(s.Operation.Arguments, func(entry string) bool {
		return strings.TrimPrefix(entry, param.In+"_") == s.clean(param.Name)
	})
}

// withholdFields marks the body's declared properties that would undo the policy. At the top they share their
// names with the query. Further down, only one beside a bound property can be taken for it.
func (s *binder) withholdFields() {
	for _, m := range s.body.media {
		for _, key := range declaredKeys(m.Shape) {
			if s.guardedNameFault(key, fieldSource(key), isJSON(&m)) != "" {
				s.withholdField([]string{key}, m.Shape)
			}
		}
	}
	for _, r := range s.body.rules {
		for depth := 1; depth < len(r.path) && r.binds(); depth++ {
			here := r.path[depth]
			for _, key := range declaredKeys(here.holder) {
				if read := readings(key); key != here.key && slices.Contains(read[:], fold(here.key)) {
					s.withholdField(append(keysOf(r.path[:depth]), key), here.holder)
				}
			}
		}
	}
}

func declaredKeys(shape *schema.Shape) (keys []string) {
	for _, holder := range shape.Holders() {
		for _, p := range holder.Properties {
			keys = append(keys, p.Name)
		}
	}
	return keys
}

func (s *binder) withholdField(path []string, holder *schema.Shape) {
	isRuled := slices.ContainsFunc(s.body.rules, func(r *rule) bool { return hasPrefix(keysOf(r.path), path) })
	isListed := func(entry string) bool { return hasPrefix(s.bodyPath(entry), path) }
	if isRuled || s.body.withholds(path) || slices.ContainsFunc(s.Operation.Arguments, isListed) {
		return
	}
	s.body.withheld = append(s.body.withheld, path)
	if holder.Requires(path[len(path)-1]) {
		s.warnWithheld(Name{inBody, strings.Join(path, ".")})
	}
}

// withholds reports whether a path is that of a withheld property, or lies within one.
func (b *body) withholds(path []string) bool {
	return slices.ContainsFunc(b.withheld, func(withheld []string) bool { return hasPrefix(path, withheld) })
}

// withoutWithheld takes the withheld properties out of the shape of the value at a path.
func (b *body) withoutWithheld(shape *schema.Shape, at []string) *schema.Shape {
	for _, path := range b.withheld {
		if last := len(path) - 1; last >= len(at) && hasPrefix(path, at) {
			shape = shape.EditHolders(path[len(at):last], func(holder *schema.Shape) { holder.Remove(path[last]) })
		}
	}
	return shape
}

func (s *binder) warnWithheld(name Name) {
	s.Diags = append(s.Diags, dsl.Warningf(s.Home, "Required parameter withheld",
		"In the operation %s, the spec requires the %s parameter %q. It is not sent, as a server could take it for the "+
			"request's method or route, or for a value that the policy controls. To send it, add:\n\n"+
			"  parameter %[2]q %[3]q { value = … }", s.ID, name.In, name.Name))
}
