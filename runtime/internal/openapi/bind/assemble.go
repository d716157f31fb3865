package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/tool"
)

// assemble puts the leaves that the model gave back in their places. An object with none of them is absent.
func (d *requestBuilder) assemble(n *node, media *wire.Media) jsontree.Value {
	if !n.split {
		v := d.given(n.argument)
		if v.Kind == jsontree.Null && !d.body.sendsNull(n, media) {
			return jsontree.Value{}
		}
		return v
	}
	var object jsontree.Value
	for _, child := range n.children {
		if v := d.assemble(child, media); v.Exists() {
			object.Kind = jsontree.Object
			object.Members = append(object.Members, jsontree.Member{Key: child.key, Value: v})
		}
	}
	return d.cleared(n, object)
}

// complete adds the objects that an object which is sent requires, and passes each leaf that it lacks to missing.
func (d *requestBuilder) complete(n *node, object jsontree.Value, missing func(parent, leaf *node)) jsontree.Value {
	for _, child := range n.children {
		v := object.Get(child.key)
		switch {
		case v.Kind == jsontree.Null:
		case child.split && (v.Exists() || child.required):
			v.Kind = jsontree.Object
			object.Set(child.key, d.complete(child, v, missing))
		case child.required && !v.Exists():
			missing(n, child)
		}
	}
	return object
}

func (d *requestBuilder) reportMissing(parent, leaf *node) {
	holder := d.label(parent.path)
	switch {
	case leaf.argument == nil:
		d.fault(strings.Join(leaf.path, "."), "is required once "+holder+" has a value, but the policy does not offer it")
	case leaf.argument.required:
		d.fault(leaf.argument.name, "is required: give it a value")
	default:
		d.fault(leaf.argument.name, "is required once any other part of "+holder+" is given: give it a value")
	}
}

// label names a place in the body as the model knows it.
func (p *Plan) label(path []string) string {
	for _, a := range p.arguments {
		if a.In == inBody && a != p.body.contentType && hasPrefix(path, a.path) {
			return strings.Join(append([]string{a.name}, path[len(a.path):]...), ".")
		}
	}
	return cmp.Or(strings.Join(path, "."), "the body")
}

type valueChange func(jsontree.Value) jsontree.Value

// edit replaces each value that a path leads to, through any lists, by what change makes of it.
// On the way it refuses whatever a server could read as that path though it is not.
func (d *requestBuilder) edit(v jsontree.Value, path []step, depth int, change valueChange) jsontree.Value {
	if depth == len(path) {
		return change(v)
	}
	here := path[depth]
	switch {
	case v.Kind == jsontree.List && here.inList():
		return v.Map(func(item jsontree.Value) jsontree.Value { return d.edit(item, path, depth, change) })
	case !v.Exists() && here.inList():
		d.edit(v, path, depth+1, change) // for its faults: no list is made up to hold a value
		return v
	case v.Kind == jsontree.Null && here.passesNull:
		return v
	case v.Kind != jsontree.Object && v.Exists():
		d.fault(d.label(keysOf(path[:depth])),
			"must be an object, as the policy has a rule for its "+here.key+", not "+v.Kind.String())
		return v
	}
	for _, m := range v.Members {
		if m.Key == here.key || !here.confusableWith(m.Key) {
			continue
		}
		if here.holder.Members(m.Key) == nil || d.body.withholds(append(keysOf(path[:depth]), m.Key)) {
			d.fault(d.label(keysOf(path[:depth])), "cannot hold the key "+string(tool.AppendString(nil, m.Key))+
				", which could be taken for "+here.key+": remove it")
		}
	}
	if inner := d.edit(v.Get(here.key), path, depth+1, change); inner.Exists() {
		return v.With(here.key, inner)
	}
	return v
}

func (d *requestBuilder) checkKeys(f keyList, v jsontree.Value) jsontree.Value {
	if v.IsScalar() {
		d.fault(d.label(keysOf(f.path)), "must be an object, not "+v.Kind.String())
	}
	for _, m := range v.Members {
		if v.Kind == jsontree.List {
			d.checkKeys(f, m.Value)
		} else if !slices.Contains(f.keys, m.Key) {
			d.fault(d.label(append(keysOf(f.path), m.Key)), "is not offered by the policy: remove it")
		}
	}
	return v
}

// bodyValue returns the body as the policy leaves it. It is absent if none is to be sent.
func (d *requestBuilder) bodyValue(media *wire.Media) jsontree.Value {
	b := d.body
	v := d.assemble(b.root, media)
	if d.otherKeys != nil {
		v = d.withOtherKeys(v)
	}
	if !v.Exists() && b.emptyByDefault {
		v.Kind = jsontree.Object
	}
	for _, f := range b.keyLists {
		d.edit(v, f.path, 0, func(object jsontree.Value) jsontree.Value { return d.checkKeys(f, object) })
	}
	for _, r := range b.rules {
		if !r.binds() && !r.supplies() {
			continue
		}
		r := d.forCaller(r)
		v = d.edit(v, r.path, 0, func(given jsontree.Value) jsontree.Value {
			sent, fault := r.apply(given)
			if fault != "" {
				d.fault(d.label(keysOf(r.path)), fault)
			}
			return sent
		})
	}
	if b.root.split && (v.Exists() || b.required && !tool.IsRead(d.method)) {
		v.Kind = jsontree.Object
		v = d.complete(b.root, v, d.reportMissing)
	}
	return v
}

func (d *requestBuilder) encodeBody(media *wire.Media) (body []byte, contentType string) {
	v := d.bodyValue(media)
	d.sentBody = v
	if !v.Exists() || d.faults != nil {
		return nil, ""
	}
	if err := media.CheckNames(v); err != nil {
		d.fault(d.label(nil), err.Error())
		return nil, ""
	}
	if d.body.checker != nil {
		d.faults = d.body.checker(check.Arguments{inBody: v.Any()})
	}
	if !d.body.root.split || media.Format != wire.JSON {
		ruled := func(key string) bool {
			return slices.ContainsFunc(d.body.rules, func(r *rule) bool {
				return len(r.path) == 0 && r.pinned() || len(r.path) > 0 && r.path[0].key == key
			})
		}
		withheld := func(key string) bool { return d.body.withholds([]string{key}) }
		if fault := d.guardedFieldFault(media, v, ruled, withheld); fault != "" {
			d.fault(d.label(nil), fault)
		}
	}
	body, contentType, err := media.Encode(v)
	if err != nil {
		d.faults = append(d.faults, err.Error())
	}
	return body, contentType
}
