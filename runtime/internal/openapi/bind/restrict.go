package bind

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
)

// keyList lists the only keys that the model may give an object of the body.
type keyList struct {
	path []step
	keys []string
}

// topKeys returns the only keys that the model may give the body itself, or nil if the policy does not list them.
func (b *body) topKeys() []string {
	for _, list := range b.keyLists {
		if len(list.path) == 0 {
			return list.keys
		}
	}
	return nil
}

// trim takes the other properties out of what the model is shown.
func (f keyList) trim(holder *schema.Shape) {
	for _, p := range slices.Clone(holder.Properties) {
		if !slices.Contains(f.keys, p.Name) {
			holder.Remove(p.Name)
		}
	}
	if holder.Properties != nil && len(holder.Alternatives()) == 1 && holder.Extra == nil {
		holder.Closed = true
	}
}

// restrict applies the operation's list of arguments. An entry is an argument's name, or a property of the body,
// which may lie inside an argument that stays whole.
func (s *binder) restrict() {
	at := s.Operation.At("arguments")
	named := map[*argument]bool{}
	var paths [][]string
	for _, name := range s.Operation.Arguments {
		if i := slices.IndexFunc(s.arguments, func(a *argument) bool { return a.name == name }); i >= 0 {
			a := s.arguments[i]
			named[a] = true
			if a.In == inBody && a != s.body.contentType {
				paths = append(paths, a.path)
			}
		} else if path := s.bodyPath(name); path != nil {
			paths = append(paths, path)
		} else {
			s.errorf(at, "Unknown argument", "there is no argument %q.%s", name, dsl.Suggest(name, s.argumentNames()))
		}
	}
	if s.body != nil {
		s.restrictBody(paths, named)
	}
	for _, param := range s.parameters {
		if !named[param.argument] {
			param.argument = nil
		}
	}
	s.arguments = slices.DeleteFunc(s.arguments, func(a *argument) bool {
		if a.required && !named[a] {
			s.missing(a.name)
		}
		if !named[a] {
			s.unlisted = append(s.unlisted, a)
		}
		return !named[a]
	})
}

func (s *binder) argumentNames() []string {
	all := make([]string, len(s.arguments))
	for i, a := range s.arguments {
		all[i] = a.name
	}
	return all
}

// bodyPath finds a property by its dotted path, or by the name that it would have in a dynamic payload.
func (s *binder) bodyPath(name string) []string {
	if s.body == nil {
		return nil
	}
	for _, r := range s.body.rules {
		if r.Name == name {
			return keysOf(r.path)
		}
	}
	spellings := []string{name, strings.ReplaceAll(name, s.Separator, "."), strings.TrimPrefix(name, inBody+"_")}
	for _, dotted := range spellings {
		if path, _ := s.body.locate(dotted, false); path != nil {
			return keysOf(path)
		}
	}
	leaves := slices.DeleteFunc(s.body.declaredLeaves(), func(leaf []string) bool {
		return s.clean(leaf[len(leaf)-1]) != name
	})
	if len(leaves) == 1 {
		return leaves[0]
	}
	return nil
}

// restrictBody keeps the leaves that lie on the paths, and lists the allowed keys of each object on the way.
func (s *binder) restrictBody(paths [][]string, named map[*argument]bool) {
	b := s.body
	for _, path := range paths {
		var steps []step
		holder := b.media[0].Shape
		for depth, key := range path {
			if slices.ContainsFunc(paths, func(other []string) bool { return hasPrefix(path[:depth], other) }) {
				break // all of this object is offered
			}
			b.keepMediaWith(path)
			i := slices.IndexFunc(b.keyLists, func(f keyList) bool { return slices.Equal(keysOf(f.path), path[:depth]) })
			if i < 0 {
				i, b.keyLists = len(b.keyLists), append(b.keyLists, keyList{path: slices.Clone(steps)})
			}
			b.keyLists[i].keys = append(b.keyLists[i].keys, key)
			steps = append(steps, step{key: key, holder: holder})
			holder = schema.AnyOf(holder.Members(key)...)
		}
	}
	b.root.walk(func(n *node) {
		related := func(path []string) bool { return hasPrefix(path, n.path) || hasPrefix(n.path, path) }
		if n.argument == nil || !slices.ContainsFunc(paths, related) {
			n.argument = nil
			return
		}
		named[n.argument] = true
		if slices.ContainsFunc(b.keyLists, func(f keyList) bool { return hasPrefix(keysOf(f.path), n.path) }) {
			n.argument.shape = b.shown(n.shape, n.path).WithoutNull()
		}
	})
	if !named[b.contentType] || b.root.argument == nil {
		delete(named, b.contentType)
		b.contentType, b.media = nil, b.media[:1]
	}
	b.shapePayloads()
	if b.root.argument != nil && len(b.keyLists) > 0 {
		s.checkWithheld(b.root.shape, b.keyLists[0].keys)
	}
}

// checkWithheld reports the properties that a whole body requires and that nothing would fill.
func (s *binder) checkWithheld(payload *schema.Shape, offered []string) {
	for _, p := range payload.Properties {
		required := payload.Requires(p.Name) && s.body.required
		for _, r := range s.body.rules {
			if len(r.path) > 0 && r.path[0].key == p.Name {
				required = r.demands(required)
			}
		}
		if required && !slices.Contains(offered, p.Name) {
			s.missing(p.Name)
		}
	}
}

func (s *binder) missing(name string) {
	s.errorf(s.Operation.At("arguments"), "Missing argument", "%s is required, so no call could succeed without it. "+
		"Add it to arguments, or give it a value or a default in a parameter block.", name)
}
