package dsl

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// CallerRef refers to a value of whoever makes a call: the entry of that name in the profile's values,
// or else the token's claim. It is empty for none.
type CallerRef string

// String is the reference as a policy writes it.
func (r CallerRef) String() string { return fmt.Sprintf("caller(%q)", string(r)) }

// A capsule cannot be converted to a string, so no expression can build a text around a caller's value.
var callerType = cty.Capsule("reference to a caller's value", reflect.TypeFor[CallerRef]())

var errMisplacedCaller = errors.New(
	"caller() can only be the whole of a parameter's value or enum, or of a header's value")

var callerFunction = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "name", Type: cty.String}},
	Type:   function.StaticReturnType(callerType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if args[0].AsString() == "" {
			return cty.NilVal, errors.New("the name is empty")
		}
		return cty.CapsuleVal(callerType, new(CallerRef(args[0].AsString()))), nil
	},
})

// callerRefIn returns the reference that a value is, or "".
func callerRefIn(value cty.Value) CallerRef {
	if value.IsNull() || value.Type() != callerType {
		return ""
	}
	return *value.EncapsulatedValue().(*CallerRef)
}
