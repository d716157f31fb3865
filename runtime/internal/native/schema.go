package native

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

func schemaOf(arguments reflect.Type, refine []func(*jsonschema.Schema)) (json.RawMessage, error) {
	if arguments.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its arguments must be a struct, not %s", arguments)
	}
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.Number](): {Type: "number"},
		reflect.TypeFor[big.Int]():     {Type: "integer"},
		reflect.TypeFor[time.Time]():   {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():      {Type: "string", ContentEncoding: "base64"},
	}
	findSelfDecoding(arguments, special)
	special[arguments] = nil
	schema, err := jsonschema.ForType(arguments, &jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, err
	}
	if err := followTags(arguments, schema); err != nil {
		return nil, err
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, edit := range refine {
		edit(schema)
	}
	return jsontree.Marshal(schema)
}

var anyType = []string{"null", "boolean", "number", "string", "array", "object"}

// findSelfDecoding enters a schema for each type within t whose JSON is not that of its fields, such
// as netip.Addr or json.RawMessage, and nil for the others.
func findSelfDecoding(t reflect.Type, schemas map[reflect.Type]*jsonschema.Schema) {
	if _, seen := schemas[t]; seen {
		return
	}
	schemas[t] = nil
	switch pointer, kind := reflect.PointerTo(t), t.Kind(); {
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		schemas[t] = &jsonschema.Schema{Type: "string"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		schemas[t] = &jsonschema.Schema{Types: anyType}
	case kind == reflect.Struct:
		for field := range t.Fields() {
			findSelfDecoding(field.Type, schemas)
		}
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		findSelfDecoding(t.Elem(), schemas)
	}
}

// followTags deals with the two uses of a json tag that the inferred schema overlooks, and under
// which no argument that suits it would arrive.
func followTags(t reflect.Type, schema *jsonschema.Schema) error {
	switch kind := t.Kind(); {
	case schema == nil:
	case kind == reflect.Pointer:
		return followTags(t.Elem(), schema)
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return followTags(t.Elem(), cmp.Or(schema.Items, schema.AdditionalProperties))
	case kind == reflect.Struct && schema.Properties != nil:
		for _, field := range reflect.VisibleFields(t) {
			tag := strings.Split(field.Tag.Get("json"), ",")
			property := schema.Properties[cmp.Or(tag[0], field.Name)]
			if field.Anonymous && tag[0] != "" {
				return fmt.Errorf("the embedded %s has a json name; make it a named field", field.Type)
			}
			if property != nil && slices.Contains(tag[1:], "string") {
				*property = jsonschema.Schema{Type: "string", Description: property.Description}
			}
			if err := followTags(field.Type, property); err != nil {
				return err
			}
		}
	}
	return nil
}
