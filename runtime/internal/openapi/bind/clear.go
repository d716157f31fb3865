package bind

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/internal/wording"
)

// An object that is split into its leaves has no argument of its own. If it may be null, it gets one that takes only
// null.

// offerClearing adds those arguments. They are named last, so that none takes the name of a leaf.
func (s *binder) offerClearing() {
	if s.body == nil || s.body.media[0].Format != wire.JSON {
		return
	}
	s.body.root.walk(func(n *node) {
		if !n.split || n.path == nil || n.shape.Types&schema.Null == 0 || !s.mayClear(n) {
			return
		}
		dotted := strings.Join(n.path, ".")
		description := wording.Own("Give null to clear all of " + dotted + ", and then give none of its parts.")
		n.clear = &argument{
			Name: Name{inBody, dotted}, path: n.path, name: s.freeName(n),
			shape: &schema.Shape{Types: schema.Null, Description: description},
		}
		s.arguments = append(s.arguments, n.clear)
		n.walk(func(part *node) {
			if part.argument != nil {
				part.argument.clearable = true
			}
		})
	})
}

// mayClear reports whether the policy leaves all of an object to the model. Clearing it would get around any rule.
func (s *binder) mayClear(n *node) bool {
	isWithin := func(r *rule) bool { return hasPrefix(keysOf(r.path), n.path) && (r.binds() || r.supplies()) }
	offersAll := func(entry string) bool {
		path := s.bodyPath(entry)
		return path != nil && hasPrefix(n.path, path) && s.argumentNamed(entry) == nil
	}
	listed := s.Operation.Arguments
	return !slices.ContainsFunc(s.body.rules, isWithin) && (listed == nil || slices.ContainsFunc(listed, offersAll))
}

// argumentNamed returns the argument of that name, unless it is one that clears an object.
func (s *binder) argumentNamed(name string) *argument {
	for _, a := range s.arguments {
		if a.name == name && a.shape.Types != schema.Null {
			return a
		}
	}
	return nil
}

func (s *binder) freeName(n *node) string {
	dotted := s.clean(strings.Join(n.path, s.Separator))
	choices := []string{s.clean(n.key), dotted, inBody + "_" + dotted}
	if s.Namespacing {
		choices = choices[1:]
	}
	taken := s.argumentNames()
	for _, name := range choices {
		if name != "" && len(name) <= s.MaxName && !slices.Contains(taken, name) {
			return name
		}
	}
	name := ""
	for identity := dotted; name == "" || slices.Contains(taken, name); identity += " " {
		name = names.Hashed(dotted, identity, s.MaxName)
	}
	return name
}

// cleared returns null in place of an assembled object if the model clears it.
func (d *requestBuilder) cleared(n *node, object jsontree.Value) jsontree.Value {
	null := d.given(n.clear)
	if !null.Exists() {
		return object
	}
	if object.Exists() {
		d.fault(n.clear.name, "clears all of that object, so none of its parts can be given: remove one or the other")
	}
	return null
}
