package bind

import (
	"cmp"
	"encoding/json"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/tool"
)

// prepareForCaller readies a rule that refers to a caller's value, which is known only when a call is made.
func (s *binder) prepareForCaller(r *rule, shape, item *schema.Shape) {
	if r.ValueCaller != "" && r.Value != nil || r.EnumCaller != "" && r.Enum != nil {
		s.errorf(r.Range, "Invalid parameter", "%s has both a value of its own and one of the caller's.", r.WireName)
	}
	switch {
	case r.ValueCaller != "":
		r.callerShape = shape
		r.callerChecker = lazyChecker(func() *schema.Shape { return objectWith("it", shape) })
	case r.EnumCaller != "":
		r.callerShape = item
	}
}

func (r *rule) refersToCaller() bool { return r != nil && r.callerShape != nil }

// callerSchema is the schema of an object whose member "it" is a value that a caller could have for the rule.
func (r *rule) callerSchema() json.RawMessage {
	return schema.Complete(objectWith("it", r.shown(r.callerShape)))
}

// forCaller returns a rule with the caller's values in the place of its references to them. Those come from
// outside, so each must meet the spec and the rule's own constraints.
func (d *requestBuilder) forCaller(r *rule) *rule {
	if !r.refersToCaller() {
		return r
	}
	own := *r
	if r.EnumCaller != "" {
		own.choices = d.callerValues[string(r.EnumCaller)].Items()
	}
	if r.ValueCaller != "" {
		var faults string
		own.fixed, faults = conform(d.callerValues[string(r.ValueCaller)], r.callerShape, r.callerChecker)
		if faults != "" || own.fixed.IsEmpty() {
			d.refuseCaller(r.ValueCaller, r, "is empty, or is not what the API takes there")
		}
	}
	// What the policy sends by itself was checked when it was compiled, but not for this caller.
	sent, _ := own.apply(jsontree.Value{})
	if sent.Exists() && constrains(&r.Parameter) {
		if fault := own.violation(sent); fault != "" {
			d.refuseCaller(cmp.Or(r.ValueCaller, r.EnumCaller), r, fault)
		}
	}
	return &own
}

// refuseCaller ends a call for a fault that is the caller's, and that no other arguments would mend.
func (d *requestBuilder) refuseCaller(ref dsl.CallerRef, r *rule, fault string) {
	if d.callerFault == nil {
		d.callerFault = tool.Errorf(tool.AuthFailed, "with %s, the value of %s %s", ref, r.WireName, fault)
	}
}
