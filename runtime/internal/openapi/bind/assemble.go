package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/openapi/value"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/tool"
)

// assemble puts the leaves that the model gave back in their places. An object with none of them is absent.
func (d *draft) assemble(n *node, media *wire.Media) value.Value {
	if !n.split {
		v := d.given(n.argument)
		if v.Kind == value.Null && !d.body.sendsNull(n, media) {
			return value.Value{}
		}
		return v
	}
	var object value.Value
	for _, child := range n.children {
		if v := d.assemble(child, media); v.Kind != value.Absent {
			object.Kind, object.Members = value.Object, append(object.Members, value.Member{Key: child.key, Value: v})
		}
	}
	return object
}

// complete checks that an object which is sent has what it requires, and adds the objects that it requires.
func (d *draft) complete(n *node, object value.Value) value.Value {
	for _, child := range n.children {
		v := object.Get(child.key)
		switch {
		case child.split && (v.Kind != value.Absent || child.required):
			v.Kind = value.Object
			object.Set(child.key, d.complete(child, v))
		case v.Kind != value.Absent || !child.required:
		case child.argument == nil:
			d.fault(strings.Join(child.path, "."), "is required once "+d.label(n.path)+" has a value, but the policy does not offer it")
		case child.argument.required:
			d.fault(child.argument.name, "is required: give it a value")
		default:
			d.fault(child.argument.name, "is required once any other part of "+d.label(n.path)+" is given: give it a value")
		}
	}
	return object
}

// label names a place in the body as the model knows it.
func (d *draft) label(path []string) string {
	for _, a := range d.arguments {
		if a.In == inBody && a != d.body.contentType && hasPrefix(path, a.path) {
			return strings.Join(append([]string{a.name}, path[len(a.path):]...), ".")
		}
	}
	return cmp.Or(strings.Join(path, "."), "the body")
}

// edit replaces each value that a path leads to, through any lists, by what change makes of it.
// On the way it refuses whatever a server could read as that path though it is not.
func (d *draft) edit(v value.Value, path []step, depth int, change func(value.Value) value.Value) value.Value {
	if depth == len(path) {
		return change(v)
	}
	here := path[depth]
	switch {
	case v.Kind == value.List && here.inList():
		v.Members = slices.Clone(v.Members)
		for i, item := range v.Members {
			v.Members[i].Value = d.edit(item.Value, path, depth, change)
		}
		return v
	case v.Kind == value.Absent && here.inList():
		d.edit(v, path, depth+1, change) // for its faults: no list is made up to hold a value
		return v
	case v.Kind != value.Object && v.Kind != value.Absent:
		d.fault(d.label(keysOf(path[:depth])), "must be an object, as the policy has a rule for its "+here.key+", not "+v.Kind.String())
		return v
	}
	for _, m := range v.Members {
		if m.Key != here.key && here.mimickedBy(m.Key) && here.holder.Members(m.Key) == nil {
			d.fault(d.label(keysOf(path[:depth])), "cannot hold the key "+string(tool.AppendString(nil, m.Key))+
				", which could be taken for "+here.key+": remove it")
		}
	}
	if inner := d.edit(v.Get(here.key), path, depth+1, change); inner.Kind != value.Absent {
		v.Members = slices.Clone(v.Members)
		v.Set(here.key, inner)
	}
	return v
}

func (d *draft) checkFence(f fence, v value.Value) value.Value {
	if v.IsScalar() {
		d.fault(d.label(keysOf(f.path)), "must be an object, not "+v.Kind.String())
	}
	for _, m := range v.Members {
		if v.Kind == value.List {
			d.checkFence(f, m.Value)
		} else if !slices.Contains(f.keys, m.Key) {
			d.fault(d.label(append(keysOf(f.path), m.Key)), "is not offered by the policy: remove it")
		}
	}
	return v
}

// bodyValue returns the body as the policy leaves it. It is absent if none is to be sent.
func (d *draft) bodyValue(media *wire.Media) value.Value {
	b := d.body
	v := d.assemble(b.root, media)
	for _, f := range b.fences {
		d.edit(v, f.path, 0, func(object value.Value) value.Value { return d.checkFence(f, object) })
	}
	for _, r := range b.rules {
		if !r.binds() && !r.supplies() {
			continue
		}
		v = d.edit(v, r.path, 0, func(given value.Value) value.Value {
			sent, fault := r.apply(given)
			if fault != "" {
				d.fault(d.label(keysOf(r.path)), fault)
			}
			return sent
		})
	}
	if b.root.split && (v.Kind != value.Absent || b.required && !tool.IsRead(d.method)) {
		v.Kind = value.Object
		v = d.complete(b.root, v)
	}
	return v
}

func (d *draft) encodeBody(media *wire.Media) (body []byte, contentType string) {
	v := d.bodyValue(media)
	if v.Kind == value.Absent || d.faults != nil {
		return nil, ""
	}
	if d.body.checker != nil {
		d.faults = d.body.checker(check.Arguments{inBody: v.Decoded()})
	}
	if !d.body.root.split || media.Format != wire.JSON {
		ruled := func(key string) bool {
			return slices.ContainsFunc(d.body.rules, func(r *rule) bool { return len(r.path) == 0 && r.pinned() || len(r.path) > 0 && r.path[0].key == key })
		}
		if fault := d.smugglesInFields(media, v, ruled); fault != "" {
			d.fault(d.label(nil), fault)
		}
	}
	body, contentType, err := media.Encode(v)
	if err != nil {
		d.faults = append(d.faults, err.Error())
	}
	return body, contentType
}
