package bind

import (
	"cmp"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
)

// ruledValue is a value that the pipeline's rules judge, once the request is assembled.
type ruledValue struct {
	*extension.RuledValue
	rule *rule
	// parameter is nil for a value of the body.
	parameter *parameter
}

// isJudgedLater reports whether the rule has a part that is left to the pipeline.
func (r *rule) isJudgedLater() bool {
	return r != nil && (r.Limits() || r.Asks() && constrains(&r.Parameter))
}

// prepareValueRules works out what the pipeline's rules mean for the argument that the model is shown.
func (s *binder) prepareValueRules(r *rule) {
	if r.Budget != "" && r.Required == nil {
		r.Required = new(true)
	}
	if r.isJudgedLater() {
		r.advice = s.Advice(r.ValueRules)
	}
}

// allowNullHolders lets the objects and lists on a rule's path be null, if null would pass for the value itself.
func (r *rule) allowNullHolders() {
	suppliesValue := r.Value != nil || r.ValueCaller != "" || r.Default != nil
	for i := range r.path {
		r.path[i].passesNull = r.Limits() && !constrains(&r.Parameter) && !r.requires() && !suppliesValue
	}
}

// checkValueRules reports the rules that could never apply to a value, or to each item of a list, of a shape.
func (s *binder) checkValueRules(r *rule, item *schema.Shape) {
	if r.Known != "" && item.Kinds() == schema.Object {
		s.errorf(r.Range, "Invalid constraint",
			"%s is an object, and only a text or a number can be known. Name one of its properties.", r.WireName)
	}
	if kinds := item.Kinds(); r.Budget != "" && kinds != 0 && kinds&(schema.Number|schema.Integer|schema.String) == 0 {
		s.errorf(r.Range, "Invalid constraint", "%s is no number, so it cannot be taken from a budget.", r.WireName)
	}
	if r.Asks() && r.Has("otherwise") && !r.isJudgedLater() {
		s.errorf(r.At("otherwise"), "Invalid parameter", "%s has no rule that a value could fail, so nobody would "+
			"be asked. Add enum, pattern, minimum, maximum, known, link_hosts or budget.", r.WireName)
	}
}

func (s *binder) listRuledValues() {
	add := func(r *rule, param *parameter, label, name string) {
		s.ruled = append(s.ruled, ruledValue{rule: r, parameter: param, RuledValue: &extension.RuledValue{
			ValueRules: r.ValueRules, Label: strings.TrimSpace(label), Name: name,
			MayBeAbsent: !r.requires(), IsFixed: r.pinned(), Sources: []dsl.Source{r.Source, r.outer},
		}})
	}
	for _, param := range s.parameters {
		if !param.rule.isJudgedLater() {
			continue
		}
		name := param.Name.Name
		if param.argument != nil {
			name = param.argument.name
		}
		add(param.rule, param, param.source(), name)
	}
	if s.body == nil {
		return
	}
	for _, r := range s.body.rules {
		if r.isJudgedLater() {
			keys := keysOf(r.path)
			add(r, nil, fieldSource(strings.Join(keys, ".")), s.label(keys))
		}
	}
}

// RuledValues lists the values that the pipeline's rules judge.
func (p *Plan) RuledValues() (values []*extension.RuledValue) {
	for _, ruled := range p.ruled {
		values = append(values, ruled.RuledValue)
	}
	return values
}

// sentValues reads each of the plan's ruled values from the request, which has been assembled.
func (d *requestBuilder) sentValues() (all []extension.SentValue) {
	for _, ruled := range d.ruled {
		var sent extension.SentValue
		note := func(v jsontree.Value) jsontree.Value {
			sent.Values = append(sent.Values, v)
			if v.Exists() && constrains(&ruled.rule.Parameter) {
				sent.Breach = cmp.Or(sent.Breach, d.forCaller(ruled.rule).violation(v))
			}
			return v
		}
		if ruled.parameter != nil {
			v, _ := d.parameterValue(ruled.parameter) // its fault has been reported
			note(v)
		} else {
			d.edit(d.sentBody, ruled.rule.path, 0, note)
		}
		all = append(all, sent)
	}
	return all
}
