package dsl

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// decoder fills structs from HCL bodies and gathers every fault on the way. Struct tags drive it:
//
//	hcl:"name[,option]"   an attribute; options: required, positive, nonempty, path, blank, caller, oneOrList
//	caller:"Field"        the CallerRef that is set instead, if the attribute is a caller()
//	block:"type"          nested blocks, into a slice of pointers
//	label:"name[,repeats]" the next label; blocks may share their labels only with repeats
//	choices:"a,b"         the values that a string or label may have
//
// A block's struct embeds Source, and may have a setDefaults and a check method.
type decoder struct {
	scope *hcl.EvalContext
	files *Files
	diags hcl.Diagnostics
	// lost counts the values that could not be read. A block that lost one is left out, so that its
	// gaps do not raise further, misleading errors.
	lost int
	// computed counts the values that expressions have made.
	computed int
}

type field struct {
	name, option string
	choices      []string
	index        []int
	// callerField names the field that takes a caller() in this one's place, if there is one.
	callerField string
}

// layout is a struct's tagged fields, in order.
type layout struct{ attributes, blocks, labels []field }

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := new(layout)
	for _, f := range reflect.VisibleFields(t) {
		for key, list := range map[string]*[]field{"hcl": &l.attributes, "block": &l.blocks, "label": &l.labels} {
			if tag, ok := f.Tag.Lookup(key); ok {
				name, option, _ := strings.Cut(tag, ",")
				choices := strings.FieldsFunc(f.Tag.Get("choices"), func(r rune) bool { return r == ',' })
				*list = append(*list, field{
					name: name, option: option, choices: choices, index: f.Index, callerField: f.Tag.Get("caller"),
				})
			}
		}
	}
	layouts.Store(t, l)
	return l
}

func find(fields []field, name string) (field, bool) {
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
	if i < 0 {
		return field{}, false
	}
	return fields[i], true
}

func names(fields []field) []string {
	all := make([]string, len(fields))
	for i, f := range fields {
		all[i] = f.name
	}
	return all
}

// fail records a value that could not be read.
func (d *decoder) fail(at hcl.Range, summary, format string, args ...any) {
	d.diags = append(d.diags, Errorf(at, summary, format, args...))
	d.lost++
}

// body decodes into the struct that target points to, and returns where each attribute was written.
func (d *decoder) body(body *hclsyntax.Body, target any) map[string]hcl.Range {
	value := reflect.ValueOf(target).Elem()
	l := layoutOf(value.Type())
	written := make(map[string]hcl.Range, len(body.Attributes))
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		attribute := body.Attributes[name]
		f, ok := find(l.attributes, name)
		if !ok {
			d.unknown(attribute.NameRange, "attribute", name, l)
		} else if d.attribute(attribute.Expr, f, value) {
			written[name] = attribute.Expr.Range()
		}
	}
	declared := map[string]hcl.Range{}
	for _, block := range body.Blocks {
		if f, ok := find(l.blocks, block.Type); ok {
			d.block(block, value.FieldByIndex(f.index), declared)
		} else {
			d.unknown(block.TypeRange, "block", block.Type, l)
		}
	}
	return written
}

func (d *decoder) unknown(at hcl.Range, what, name string, l *layout) {
	advice := Suggest(name, slices.Concat(names(l.attributes), names(l.blocks)))
	if _, ok := find(l.blocks, name); ok {
		advice = fmt.Sprintf(" It is a block: write %s { … }, with no equals sign.", name)
	} else if _, ok := find(l.attributes, name); ok {
		advice = fmt.Sprintf(" It is an attribute: write %s = …", name)
	}
	d.diags = append(d.diags, Errorf(at, "Unknown "+what, "No %s named %q belongs here.%s", what, name, advice))
}

// block decodes one block and appends it to list, unless one of its values was lost.
func (d *decoder) block(block *hclsyntax.Block, list reflect.Value, declared map[string]hcl.Range) {
	item := reflect.New(list.Type().Elem().Elem())
	target, l, lost := item.Interface(), layoutOf(item.Type().Elem()), d.lost
	if defaulted, ok := target.(interface{ setDefaults() }); ok {
		defaulted.setDefaults()
	}
	d.labels(block, l.labels, item.Elem(), declared)
	source := target.(interface{ source() *Source }).source()
	*source = Source{Range: block.DefRange(), attributes: d.body(block.Body, target)}
	for _, f := range l.attributes {
		if f.option == "required" && !source.Has(f.name) {
			d.fail(source.Range, "Missing attribute", "This %s block needs %s.", block.Type, f.name)
		}
	}
	if checked, ok := target.(interface{ check() hcl.Diagnostics }); ok {
		faults := checked.check()
		d.diags, d.lost = append(d.diags, faults...), d.lost+len(faults.Errs())
	}
	if d.lost == lost {
		list.Set(reflect.Append(list, item))
	}
}

func (d *decoder) labels(block *hclsyntax.Block, labels []field, value reflect.Value, declared map[string]hcl.Range) {
	if len(block.Labels) != len(labels) {
		form := []string{block.Type}
		for _, label := range labels {
			form = append(form, `"`+strings.ToUpper(label.name)+`"`)
		}
		d.fail(block.DefRange(), "Wrong number of labels", "Write it as %s { … }.", strings.Join(form, " "))
		return
	}
	for i, label := range labels {
		d.choose(block.LabelRanges[i], label, block.Labels[i])
		value.FieldByIndex(label.index).SetString(block.Labels[i])
	}
	if len(labels) == 0 || labels[0].option == "repeats" {
		return
	}
	key := fmt.Sprintf("%s %q", block.Type, block.Labels)
	if first, repeated := declared[key]; repeated {
		d.fail(block.DefRange(), "Duplicate block",
			"This %s is already declared at %s. Merge the two, or rename one.", block.Type, Place(first))
	}
	declared[key] = block.DefRange()
}

func (d *decoder) choose(at hcl.Range, f field, text string) {
	if len(f.choices) > 0 && !slices.Contains(f.choices, text) {
		d.fail(at, "Invalid value", "%s cannot be %q.%s", f.name, text, Suggest(text, f.choices))
	}
}

// CheckChoices reports each setting that a program's edit has given a value that no file could, such
// as a misspelt approval, which would otherwise mean none. An empty attribute is its default.
func (p *Policy) CheckChoices() hcl.Diagnostics {
	d := new(decoder)
	d.recheck(reflect.ValueOf(p).Elem(), Source{})
	return d.diags
}

func (d *decoder) recheck(block reflect.Value, at Source) {
	l := layoutOf(block.Type())
	for _, f := range l.labels {
		d.choose(at.Range, f, block.FieldByIndex(f.index).String())
	}
	for _, f := range l.attributes {
		if value := block.FieldByIndex(f.index); len(f.choices) > 0 && !value.IsZero() {
			d.choose(at.At(f.name), f, value.String())
		}
	}
	for _, f := range l.blocks {
		for _, inner := range block.FieldByIndex(f.index).Seq2() {
			d.recheck(inner.Elem(), *inner.Interface().(interface{ source() *Source }).source())
		}
	}
}
