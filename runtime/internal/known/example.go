package known

import (
	"maps"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// ExampleReply makes up JSON in which the source's select should find one value, and pass over another. It
// follows the program's paths and its plain conditions. That is a guess, which the caller must try.
func (s *Source) ExampleReply(selected, passedOver string) []byte {
	query, _ := gojq.Parse(s.Select) // it has been compiled
	root := new(place)
	output := root.follow(query)
	output.value = jsontree.Text(selected)
	holder := root
	for holder.item != nil {
		holder = holder.item
	}
	const otherField = "skrun_probe_note"
	if holder != output {
		holder.field(otherField).value = jsontree.Text(passedOver)
		return root.build().JSON()
	}
	other := jsontree.Value{}.With(otherField, jsontree.Text(passedOver))
	reply := root.build()
	reply.Members = append(reply.Members, jsontree.Member{Value: other})
	return reply.JSON()
}

// A place is a part of a reply that a program reads. It becomes an object, a list, a value, or else null.
type place struct {
	fields map[string]*place
	// key is the name of one more field, where the program reads the names.
	key   *place
	item  *place
	value jsontree.Value
}

func (p *place) field(name string) *place {
	if p.fields == nil {
		p.fields = map[string]*place{}
	}
	if p.fields[name] == nil {
		p.fields[name] = new(place)
	}
	return p.fields[name]
}

func (p *place) anyItem() *place {
	if p.item == nil {
		p.item = new(place)
	}
	return p.item
}

func (p *place) build() jsontree.Value {
	switch {
	case p.fields != nil || p.key != nil:
		object := jsontree.Value{Kind: jsontree.Object}
		for _, name := range slices.Sorted(maps.Keys(p.fields)) {
			object.Set(name, p.fields[name].build())
		}
		if p.key != nil {
			object.Set(p.key.value.Text, jsontree.Text(""))
		}
		return object
	case p.item != nil:
		return jsontree.NewList(p.item.build())
	case p.value.Exists():
		return p.value
	}
	return jsontree.Value{Kind: jsontree.Null}
}

// follow returns the place that a query's first output comes from. For a literal, that is no part of the reply.
func (p *place) follow(q *gojq.Query) *place {
	switch {
	case q == nil:
		return p
	case q.Term != nil:
		output := p.followTerm(q.Term)
		for _, suffix := range q.Term.SuffixList {
			if suffix.Iter {
				output = output.anyItem()
			} else if suffix.Index != nil {
				output = output.index(suffix.Index)
			}
		}
		return output
	case q.Op == gojq.OpPipe:
		return p.follow(q.Left).follow(q.Right)
	}
	left, right := p.follow(q.Left), p.follow(q.Right)
	if left.value.Exists() {
		return right
	}
	return left
}

func (p *place) followTerm(term *gojq.Term) *place {
	switch term.Type {
	case gojq.TermTypeIndex:
		return p.index(term.Index)
	case gojq.TermTypeQuery:
		return p.follow(term.Query)
	case gojq.TermTypeTry:
		return p.follow(term.Try.Body)
	case gojq.TermTypeArray:
		return &place{item: p.follow(term.Array.Query)}
	case gojq.TermTypeFunc:
		return p.followFunction(term.Func)
	case gojq.TermTypeString:
		return &place{value: jsontree.Text(term.Str.Str)}
	case gojq.TermTypeNumber:
		return &place{value: jsontree.Read([]byte(term.Number))}
	case gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNull:
		return &place{value: jsontree.Read([]byte((&gojq.Term{Type: term.Type}).String()))}
	default:
		return p
	}
}

func (p *place) index(index *gojq.Index) *place {
	switch {
	case index.Name != "":
		return p.field(index.Name)
	case index.Str != nil:
		return p.field(index.Str.Str)
	case index.IsSlice:
		return p
	}
	if name := p.follow(index.Start).value; name.Kind == jsontree.String {
		return p.field(name.Text)
	}
	return p.anyItem()
}

// followFunction takes any function that it does not know for one that passes its input on.
func (p *place) followFunction(function *gojq.Func) *place {
	switch name, takesOne := function.Name, len(function.Args) == 1; {
	case name == "select" && takesOne:
		p.satisfy(function.Args[0])
	case name == "map" && takesOne:
		return &place{item: p.anyItem().follow(function.Args[0])}
	case name == "keys" || name == "keys_unsorted":
		p.key = new(place)
		return &place{item: p.key}
	}
	return p
}

// satisfy gives the places that a condition reads the values that make it hold.
func (p *place) satisfy(condition *gojq.Query) {
	switch condition.Op {
	case gojq.OpAnd:
		p.satisfy(condition.Left)
		p.satisfy(condition.Right)
	case gojq.OpOr:
		p.satisfy(condition.Left)
	case gojq.OpEq, gojq.OpGe, gojq.OpLe:
		left, right := p.follow(condition.Left), p.follow(condition.Right)
		if left.value.Exists() {
			right.value = left.value
		} else {
			left.value = right.value
		}
	case gojq.OpPipe:
		p.follow(condition.Left).satisfy(condition.Right)
	default:
		p.satisfyTerm(condition.Term)
	}
}

func (p *place) satisfyTerm(term *gojq.Term) {
	switch {
	case term == nil: // null differs from, and is less than, any other value
	case term.Type == gojq.TermTypeQuery && term.SuffixList == nil:
		p.satisfy(term.Query)
	case term.Type != gojq.TermTypeFunc:
		p.follow(&gojq.Query{Term: term}).value = jsontree.Read([]byte("true"))
	case len(term.Func.Args) == 1: // as in startswith("a")
		p.value = p.follow(term.Func.Args[0]).value
	}
}
