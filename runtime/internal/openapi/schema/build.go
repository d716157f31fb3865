package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

// maxWork bounds the merging of allOf, which a small document could otherwise make exponential.
// It counts the schemas and properties merged, beyond each one's first time.
const maxWork = 2_000_000

// Builder makes shapes, and shares them between calls. It is not safe for concurrent use, but its shapes are.
type Builder struct {
	// KeepReadOnly keeps read-only properties, for schemas that describe only what is sent.
	KeepReadOnly bool

	single   map[*openapi3.Schema]*Shape
	combined map[string]*Shape // by the numbers of their schemas
	numbers  map[*openapi3.Schema]int
	tags     map[string]*openapi3.Schema
	families map[*openapi3.Schema]map[*openapi3.Schema][]spec.Variant
	patches  map[*Shape]*Shape
	building map[*Shape]bool // shapes whose unions and conditions are being built
	// pending builds properties and items, which wait so that a cycle through them is not mistaken for one in place.
	pending  []func()
	wrappers []*Shape
	fresh    []*Shape
	work     int
	graph    graph
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{
		single: map[*openapi3.Schema]*Shape{}, combined: map[string]*Shape{}, building: map[*Shape]bool{},
		numbers: map[*openapi3.Schema]int{}, tags: map[string]*openapi3.Schema{},
		patches: map[*Shape]*Shape{}, families: map[*openapi3.Schema]map[*openapi3.Schema][]spec.Variant{},
	}
}

// Err reports whether merging has passed maxWork, after which shapes are incomplete.
func (b *Builder) Err() error {
	if b.work > maxWork {
		return fmt.Errorf("merging the spec's allOf lists takes more than the limit of %d steps", maxWork)
	}
	return nil
}

// Shape returns the shape of a schema. With no schema, it allows any value.
func (b *Builder) Shape(ref *openapi3.SchemaRef) *Shape {
	if ref == nil {
		return new(Shape)
	}
	s := b.of(ref.Value)
	for len(b.pending) > 0 && b.Err() == nil {
		last := len(b.pending) - 1
		next := b.pending[last]
		b.pending = b.pending[:last]
		next()
	}
	for _, made := range b.fresh {
		made.relax()
	}
	for _, made := range b.fresh {
		b.graph.measure(made)
	}
	for _, w := range b.wrappers {
		base, description := w.base, cmp.Or(w.Description, w.base.Description)
		*w = *base
		w.base, w.Description = base, description
	}
	b.fresh, b.wrappers = b.fresh[:0], b.wrappers[:0]
	return s
}

// of returns the shape of the values that fit all the schemas.
func (b *Builder) of(roots ...*openapi3.Schema) *Shape {
	if len(roots) > 1 {
		return b.combine(roots, true)
	}
	root := roots[0]
	if s := b.single[root]; s != nil {
		return s
	}
	if inner := unwrapped(root); inner != root {
		w := &Shape{Description: root.Description, base: b.of(inner)}
		b.single[root] = w
		b.wrappers = append(b.wrappers, w)
		return w
	}
	s := new(Shape)
	b.single[root] = s
	return b.fill(s, roots, true)
}

// combine is of for any number of schemas, with or without their subtypes.
func (b *Builder) combine(roots []*openapi3.Schema, subtypes bool) *Shape {
	key := strconv.AppendBool(nil, subtypes)
	for _, root := range roots {
		if b.numbers[root] == 0 {
			b.numbers[root] = len(b.numbers) + 1
		}
		key = strconv.AppendInt(append(key, ' '), int64(b.numbers[root]), 10)
	}
	if s := b.combined[string(key)]; s != nil {
		return s
	}
	s := new(Shape)
	b.combined[string(key)] = s
	b.work += len(roots)
	return b.fill(s, roots, subtypes)
}

// unwrapped returns the schema that another only describes anew, or else the same schema.
func unwrapped(schema *openapi3.Schema) *openapi3.Schema {
	const mostLayers = 8
	inner := schema
	for range mostLayers {
		if len(inner.AllOf) != 1 {
			return inner
		}
		rest := *inner
		rest.AllOf, rest.Description, rest.Title, rest.Extensions = nil, "", "", nil
		if !reflect.ValueOf(&rest).Elem().IsZero() {
			return inner
		}
		inner = inner.AllOf[0].Value
	}
	return schema
}

// inPlace returns the shape of a schema that applies to the same value as the one being built.
// If that leads back to itself, which no validator could finish checking, it returns nil.
func (b *Builder) inPlace(ref *openapi3.SchemaRef) *Shape {
	if ref == nil {
		return nil
	}
	return b.finished(b.of(ref.Value))
}

func (b *Builder) finished(s *Shape) *Shape {
	if b.building[s.identity()] {
		return nil
	}
	return s
}

// parts is a set of schemas to merge, each after those that it extends.
type parts struct {
	list     []*openapi3.Schema
	seen     []*openapi3.Schema
	nullable bool // a union of one schema and null was among them
	union    bool // a union of one schema was
}

func (p *parts) has(schema *openapi3.Schema) bool { return slices.Contains(p.seen, schema) }

func (b *Builder) gather(p *parts, schema *openapi3.Schema) {
	b.work += len(p.seen) / 16
	if p.has(schema) || b.Err() != nil {
		return
	}
	p.seen = append(p.seen, schema)
	for _, base := range schema.AllOf {
		b.gather(p, base.Value)
	}
	for _, union := range []openapi3.SchemaRefs{schema.AnyOf, schema.OneOf} {
		if only := onlyVariant(union); only != nil && !p.has(only) {
			p.union, p.nullable = true, p.nullable || len(union) > 1
			b.gather(p, only)
		}
	}
	p.list = append(p.list, schema)
}

// onlyVariant returns the member of a union that has just one, apart from null.
func onlyVariant(union openapi3.SchemaRefs) (only *openapi3.Schema) {
	for _, variant := range union {
		if variant.Value.Type.Is(openapi3.TypeNull) {
			continue
		}
		if only != nil {
			return nil
		}
		only = variant.Value
	}
	return only
}

// fill merges the schemas into s. With subtypes set, a parent with a discriminator stands for its subtypes too.
func (b *Builder) fill(s *Shape, roots []*openapi3.Schema, subtypes bool) *Shape {
	var p parts
	for _, root := range roots {
		b.gather(&p, root)
	}
	b.fresh = append(b.fresh, s)
	b.building[s] = true
	defer delete(b.building, s)
	s.whole = p.union
	for _, part := range p.list {
		s.mergeNotes(part)
		s.mergeScalar(part)
	}
	s.mergeNull(&p, roots[len(roots)-1])
	if subtypes && b.addSubtypes(s, &p, roots) {
		return s
	}
	for _, part := range p.list {
		s.mergeCounts(part)
		b.mergeUnions(s, &p, part)
		b.mergeConditions(s, part)
	}
	if slices.ContainsFunc(p.list, hasMembers) {
		b.pending = append(b.pending, func() { b.mergeMembers(s, p.list) })
	}
	return s
}
