package dsl

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"reflect"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// attribute evaluates an expression into a field, and reports whether it set one. Null means unset.
// A field of type hcl.Expression takes the expression as it is.
func (d *decoder) attribute(expr hcl.Expression, f field, block reflect.Value) (written bool) {
	into := block.FieldByIndex(f.index)
	if raw, ok := reflect.TypeAssert[*hcl.Expression](into.Addr()); ok {
		*raw = expr
		return true
	}
	value, diags := d.compute(expr)
	d.diags = append(d.diags, diags...)
	switch {
	case diags.HasErrors() || !value.IsWhollyKnown(): // an unknown comes from a variable whose fault is reported
		d.lost++
	case value.IsNull():
		return false
	case f.callerField != "" && callerRefIn(value) != "":
		block.FieldByName(f.callerField).SetString(string(callerRefIn(value)))
	default:
		d.assign(value, expr, f, into)
	}
	return true
}

func (d *decoder) assign(value cty.Value, expr hcl.Expression, f field, into reflect.Value) {
	handled, err := d.scalar(value, expr.Range(), f, into)
	switch {
	case handled:
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.assign(value, expr, f, into.Elem())
	case into.Kind() == reflect.Slice:
		err = d.list(value, expr, f, into)
	case into.Kind() == reflect.Map:
		err = d.table(value, expr, f, into)
	default:
		panic("dsl: no conversion to " + into.Type().String())
	}
	if err != nil {
		d.fail(expr.Range(), "Invalid value", "Invalid %s: %s.", f.name, err)
	}
}

func isList(value cty.Value) bool {
	t := value.Type()
	return !value.IsNull() && (t.IsTupleType() || t.IsListType() || t.IsSetType())
}

func (d *decoder) list(value cty.Value, expr hcl.Expression, f field, into reflect.Value) error {
	if f.option == "oneOrList" && !isList(value) {
		value = cty.TupleVal([]cty.Value{value})
	}
	if !isList(value) {
		return fmt.Errorf("it must be a list, in square brackets, not %s", value.Type().FriendlyName())
	}
	items := value.AsValueSlice()
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		at := expr
		if tuple, ok := expr.(*hclsyntax.TupleConsExpr); ok {
			at = tuple.Exprs[i]
		}
		d.assign(item, at, f, into.Index(i))
	}
	return nil
}

func (d *decoder) table(value cty.Value, expr hcl.Expression, f field, into reflect.Value) error {
	if t := value.Type(); value.IsNull() || !t.IsObjectType() && !t.IsMapType() {
		return fmt.Errorf(`it must be a map, such as { name = "value" }, not %s`, t.FriendlyName())
	}
	// HCL keeps the last value of a repeated name, which in a profile's match would drop a condition.
	written, _ := hcl.ExprMap(expr) // it is empty unless the map is written out
	if len(written) > value.LengthInt() && into.Type().Elem() == reflect.TypeFor[json.RawMessage]() {
		return errors.New("it gives a name twice, and only the last would count")
	}
	into.Set(reflect.MakeMap(into.Type()))
	for members := value.ElementIterator(); members.Next(); {
		key, member := members.Element()
		item := reflect.New(into.Type().Elem()).Elem()
		d.assign(member, expr, f, item)
		into.SetMapIndex(reflect.ValueOf(key.AsString()), item)
	}
	return nil
}

// scalar converts to each type that is not made of others.
func (d *decoder) scalar(value cty.Value, at hcl.Range, f field, into reflect.Value) (handled bool, err error) {
	switch target := into.Addr().Interface().(type) {
	case *cty.Value:
		*target = value
	case *bool:
		err = primitive(value, cty.Bool, target)
	case *int:
		if primitive(value, cty.Number, target) != nil || *target < 0 || *target > math.MaxInt32 {
			err = fmt.Errorf("it must be a whole number from 0 to %d", math.MaxInt32)
		}
	case *string:
		if err = primitive(value, cty.String, target); err == nil {
			d.choose(at, f, *target)
		}
	case *json.Number:
		*target, err = toNumber(value)
	case *json.RawMessage:
		*target, err = toJSON(value)
	case *time.Duration:
		*target, err = parsed(value, parseDuration)
	case *Rate:
		*target, err = parsed(value, ParseRate)
	case *Allowance:
		*target, err = parsed(value, ParseAllowance)
	case *netip.Prefix:
		*target, err = parsed(value, parseNetwork)
	case *Path:
		*target, err = parsed(value, func(name string) (Path, error) { return d.files.beside(at.Filename, name) })
	case *Host:
		var hosts []Host
		if hosts, err = parsed(value, func(text string) ([]Host, error) { return ParseHosts(text) }); err == nil {
			*target = Host{Entry: hosts[0].Entry, Range: at}
		}
	case *Secret:
		*target, err = d.secret(value, at, f)
	case *Value:
		switch {
		case value.Type() == secretType:
			target.Secret, err = d.secret(value, at, f)
		case f.option == "caller" && callerRefIn(value) != "":
			target.Caller = callerRefIn(value)
		default:
			err = primitive(value, cty.String, &target.Text)
		}
	default:
		return false, nil
	}
	if err == nil && f.option == "positive" && into.IsZero() {
		err = errors.New("it must be more than zero")
	}
	if err == nil && f.option == "nonempty" && into.IsZero() {
		err = errors.New("it cannot be empty")
	}
	return true, err
}

func primitive[T any](value cty.Value, want cty.Type, target *T) error {
	if value.Type() == secretType {
		return errors.New("a secret can be used only in auth, headers, client_key and a profile's token")
	}
	if value.Type() == callerType {
		return errMisplacedCaller
	}
	converted, err := convert.Convert(value, want)
	if err != nil {
		return err
	}
	return gocty.FromCtyValue(converted, target)
}

func parsed[T any](value cty.Value, parse func(string) (T, error)) (result T, err error) {
	var text string
	if err := primitive(value, cty.String, &text); err != nil {
		return result, err
	}
	return parse(text)
}

func toNumber(value cty.Value) (json.Number, error) {
	number, err := convert.Convert(value, cty.Number)
	if err != nil {
		return "", err
	}
	digits, err := toJSON(number)
	return json.Number(digits), err
}

func toJSON(value cty.Value) (json.RawMessage, error) {
	for _, part := range cty.DeepValues(value) {
		if part.Type() == callerType {
			return nil, errMisplacedCaller
		}
		if part.Type() == secretType {
			return nil, errors.New("a secret cannot be a parameter's value; send it with an auth block or in headers")
		}
	}
	return ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
}

func (d *decoder) secret(value cty.Value, at hcl.Range, f field) (secret Secret, err error) {
	switch {
	case value.IsNull():
		return secret, errors.New("it cannot be null")
	case value.Type() == secretType:
		secret = *value.EncapsulatedValue().(*Secret)
	case f.option == "path":
		err = primitive(value, cty.String, &secret.File)
	case f.option == "blank" && value.RawEquals(cty.StringVal("")):
	default:
		d.files.conceal(at)
		return secret, errors.New("a secret does not belong in a reviewed file; refer to it with " + secretForms)
	}
	if secret.File != "" {
		secret.Rooted = filepath.IsAbs(string(secret.File))
		secret.File, err = d.files.beside(at.Filename, string(secret.File))
		d.files.rememberSecret(secret.File)
	}
	return secret, err
}
