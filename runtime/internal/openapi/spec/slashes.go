package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// slashesKey marks, in a parameter's Extensions, that the spec says to keep the slashes of its value.
const slashesKey = "x-multi-segment"

// marksSlashes reports whether a parameter has Azure's or GitHub's extension for that.
func (s *Spec) marksSlashes(parameter *tree.Node) bool {
	return s.flag(s.field(parameter, "x-ms-skip-url-encoding")) || s.flag(s.field(parameter, slashesKey))
}

// splitVariable takes apart what is written between a variable's braces. A resource is the template that follows
// "=" in Google's APIs, as in name=docks/*/cranes/*, where * is one segment and ** is any number of them.
func splitVariable(written string) (name, resource string) {
	name, _, _ = strings.Cut(strings.Trim(written, "+* "), ":")
	if name, _, found := strings.Cut(name, "="); found {
		_, resource, _ = strings.Cut(written, "=")
		return name, resource
	}
	return name, ""
}

// Spans reports whether a variable, as it is written between its braces, may hold slashes: +name, name+, name=a/*, or
// with a router's pattern for anything, name:.+. The plus of any other pattern, as in id:[0-9]+, is only a repeat.
func Spans(written string) bool {
	name, pattern, _ := strings.Cut(written, ":")
	return strings.ContainsAny(name, "+/") || strings.HasSuffix(name, "=**") || strings.TrimSpace(pattern) == ".+"
}

// fittingResource returns a parameter whose value must fit a resource's template. Operations differ in nothing
// else, so any other value would reach another one.
func fittingResource(p openapi3.Parameter, resource string) *openapi3.Parameter {
	pattern := strings.NewReplacer(`\*\*`, ".+", `\*`, "[^/]+").Replace(regexp.QuoteMeta(resource))
	fitting := openapi3.NewStringSchema().WithPattern("^" + pattern + "$")
	if p.Schema != nil {
		fitting.AllOf = openapi3.SchemaRefs{p.Schema}
	}
	p.Schema = fitting.NewRef()
	return &p
}

// MarkedSlashes lists the path parameters of an operation, which need not be loaded, that an extension marks.
func (s *Spec) MarkedSlashes(e *Entry) (names []string) {
	if e.loaded || !strings.Contains(e.Path, "{") {
		return e.slashed
	}
	warnings := len(s.Warnings)
	for _, n := range s.declaredParameters(e) {
		if s.location(n) == openapi3.ParameterInPath && s.marksSlashes(n) {
			names = append(names, s.text(s.field(n, "name")))
		}
	}
	s.Warnings = s.Warnings[:warnings] // the operation may not be in use
	return names
}

// PlainPath rewrites a path so that {+name} is its only way to span segments. A resource's template becomes
// segments of the path, and the named variables span.
func PlainPath(path string, spanning []string) string {
	if spanning == nil && !strings.Contains(path, "=") {
		return path
	}
	return variable.ReplaceAllStringFunc(path, func(braced string) string {
		name, resource := splitVariable(braced[1 : len(braced)-1])
		switch {
		case resource != "":
			return strings.NewReplacer("**", "{+"+name+"}", "*", "{"+name+"}").Replace(resource)
		case slices.ContainsFunc(spanning, func(other string) bool { return strings.EqualFold(other, name) }):
			return "{+" + name + "}"
		}
		return braced
	})
}
