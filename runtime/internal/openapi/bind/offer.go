package bind

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/tool"
)

func (s *binder) offerBody() {
	b := s.body
	if s.KeepShape {
		b.root = s.topLevel()
	} else {
		b.root = b.tree(s.Dynamic)
	}
	if b.root.split || s.Dynamic && b.media[0].Format <= wire.Multipart {
		b.media = b.media[:1]
	}
	for _, r := range b.rules {
		if r.binds() || r.supplies() {
			b.keepMediaWith(keysOf(r.path))
		}
	}
	needsContent := func(m wire.Media) bool { return m.Format > wire.Form || !m.Shape.TakesEmptyObject() }
	b.emptyByDefault = b.required && !b.root.split && b.rules == nil && !tool.IsRead(s.method) &&
		!slices.ContainsFunc(b.media, needsContent)
	s.offerNode(b.root, !b.emptyByDefault)
	if b.root.argument != nil && (!s.Dynamic || len(b.media) > 1) {
		b.contentType = &argument{Name: Name{inBody, contentTypeName}}
		s.arguments = append(s.arguments, b.contentType)
	}
	b.shapePayloads()
}

// keepMediaWith drops the other media types in which the policy could not find a path, such as XML.
func (b *body) keepMediaWith(path []string) {
	b.media = append(b.media[:1], slices.DeleteFunc(b.media[1:], func(m wire.Media) bool {
		_, shape := locate(m.Shape, strings.Join(path, "."), false)
		return m.Format > wire.Lines || shape == nil && m.Shape != b.media[0].Shape
	})...)
}

// offerNode makes an argument of each leaf. If sent is set, the object that holds n is in every request.
func (s *binder) offerNode(n *node, sent bool) {
	if s.body.withholds(n.path) {
		n.required = false
		return
	}
	var own *rule
	forced, demanded := false, false
	for _, r := range s.body.rules {
		switch keys := keysOf(r.path); {
		case slices.Equal(keys, n.path):
			own = r
		case hasPrefix(keys, n.path):
			demanded = demanded || r.demands(false)
			forced = forced || r.supplies() && !slices.ContainsFunc(r.path[len(n.path):], step.inList)
		}
	}
	if n.split {
		for _, child := range n.children {
			s.offerNode(child, sent && n.required || forced || demanded)
		}
		return
	}
	if own != nil && own.Required != nil {
		n.required = *own.Required
	}
	if own.pinned() {
		return
	}
	a := &argument{Name: Name{inBody, strings.Join(n.path, ".")}, path: n.path, shape: s.body.shown(n.shape, n.path)}
	if own != nil && own.Name != "" {
		a.renamed = own
	}
	a.required = own.demands(sent && n.required) || demanded || forced && len(a.shape.Required) > 0
	if !s.body.sendsNull(n, &s.body.media[0]) {
		a.shape = a.shape.WithoutNull()
	}
	if len(n.path) > 1 && (own == nil || own.Description == "") {
		a.shape = a.shape.Described(describeLeaf(a, n.required && !a.required && !own.supplies()))
	}
	n.argument = a
	s.arguments = append(s.arguments, a)
}

// sendsNull reports whether null is a value for a leaf. Outside JSON, and for an optional body, it means absent.
func (b *body) sendsNull(n *node, media *wire.Media) bool {
	return media.Format == wire.JSON && (n.path != nil || n.required)
}

// describeLeaf adds to a nested leaf's description which object it belongs to, as its name may not say.
func describeLeaf(a *argument, requiredThere bool) string {
	note := "(Part of " + strings.Join(a.path[:len(a.path)-1], ".")
	if requiredThere {
		note += ", and required if any other part is given"
	}
	return wording.Append(strings.TrimSpace(a.shape.Description), note+".)")
}

// shown returns the shape of the value at a path as the policy leaves it.
func (b *body) shown(shape *schema.Shape, at []string) *schema.Shape {
	if at == nil {
		shape = shape.Described(b.description)
	}
	for _, r := range b.rules {
		keys := keysOf(r.path)
		if slices.Equal(keys, at) {
			shape = r.shown(shape)
		} else if hasPrefix(keys, at) {
			shape = r.shownWithin(shape, keys[len(at):])
		}
	}
	for _, f := range b.keyLists {
		if keys := keysOf(f.path); hasPrefix(keys, at) {
			shape = shape.EditHolders(keys[len(at):], f.trim)
		}
	}
	return b.withoutWithheld(shape, at)
}

func (r *rule) shownWithin(shape *schema.Shape, path []string) *schema.Shape {
	key := path[len(path)-1]
	return shape.EditHolders(path[:len(path)-1], func(holder *schema.Shape) {
		switch {
		case r.pinned():
			holder.Remove(key)
		case holder.Property(key) != nil:
			holder.EditProperty(key, r.shown)
			if demanded := r.demands(holder.Requires(key)); demanded != holder.Requires(key) {
				holder.Require(key, demanded)
			}
		}
	})
}

// shapePayloads describes the arguments of a body that stays whole.
func (b *body) shapePayloads() {
	payload := b.root.argument
	if payload == nil {
		return
	}
	var distinct []*schema.Shape
	choices := &schema.Shape{
		Types: schema.String, Description: wording.Own("The media type in which the body is sent."),
		Default: jsontree.Text(b.media[0].Type),
	}
	b.payloads = nil
	for _, m := range b.media {
		first := slices.IndexFunc(b.media, m.TakesSame)
		if first == len(b.payloads) {
			shape := b.shown(m.Shape, nil)
			if !b.sendsNull(b.root, &m) {
				shape = shape.WithoutNull()
			}
			distinct = append(distinct, shape)
			b.payloads = append(b.payloads, shape)
		} else {
			b.payloads = append(b.payloads, b.payloads[first])
		}
		choices.Enum = append(choices.Enum, jsontree.Text(m.Type))
	}
	payload.shape = schema.AnyOf(distinct...)
	if payload.shape.Description == "" {
		payload.shape = payload.shape.Described(wording.Own("The request's body."))
	}
	if b.contentType != nil {
		b.contentType.shape = choices
	}
}
