package openapi

import (
	"maps"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/bind"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
)

// loosen takes out of an operation what kin-openapi's validator would refuse in a correct request.
func loosen(doc *openapi3.T, op *spec.Operation) {
	op.Parameters = slices.DeleteFunc(op.Parameters, func(p *openapi3.ParameterRef) bool {
		return bind.Ignored(p.Value, op.Swagger)
	})
	for _, together := range *op.Security {
		maps.DeleteFunc(together, func(scheme string, _ []string) bool {
			return doc.Components.SecuritySchemes[scheme] == nil
		})
	}
	op.Operation = decodableOnly(op.Operation)
}

// decodableOnly returns an operation without the parameters and form fields that the validator cannot read back
// from the wire: text whose type only a union could tell, structures in a list, and brackets around non-scalars.
func decodableOnly(op *openapi3.Operation) *openapi3.Operation {
	op = new(*op)
	op.Parameters = slices.DeleteFunc(slices.Clone(op.Parameters), func(ref *openapi3.ParameterRef) bool {
		p := ref.Value
		if p.In == spec.InQueryString || p.Schema == nil {
			return p.In == spec.InQueryString
		}
		oddBrackets := p.Style == openapi3.SerializationDeepObject && !p.Schema.Value.Type.Is(openapi3.TypeObject)
		return p.Style == spec.StyleTabDelimited || oddBrackets || !decodable(p.Schema.Value, 1)
	})
	if op.RequestBody == nil {
		return op
	}
	body := *op.RequestBody.Value
	body.Content = maps.Clone(body.Content)
	for name, media := range body.Content {
		essence := wire.Essence(name)
		if media.Schema != nil && (essence == "application/x-www-form-urlencoded" || essence == "multipart/form-data") {
			body.Content[name] = decodableFields(*media)
		}
	}
	op.RequestBody = &openapi3.RequestBodyRef{Value: &body}
	return op
}

func decodableFields(media openapi3.MediaType) *openapi3.MediaType {
	form := *media.Schema.Value
	form.Properties = maps.Clone(form.Properties)
	maps.DeleteFunc(form.Properties, func(name string, field *openapi3.SchemaRef) bool {
		encoding := media.Encoding[name]
		return !decodable(field.Value, 1) || encoding != nil && encoding.Style == openapi3.SerializationDeepObject
	})
	if len(form.Properties) < len(media.Schema.Value.Properties) {
		form.AdditionalProperties = openapi3.AdditionalProperties{Has: new(true)}
	}
	if form.AllOf == nil { // only declared fields are read
		form.Required = slices.DeleteFunc(slices.Clone(form.Required), func(name string) bool {
			return form.Properties[name] == nil
		})
	}
	media.Schema = &openapi3.SchemaRef{Value: &form}
	return &media
}

// decodable reports whether a schema has one plain type, with lists and objects no deeper than depth.
func decodable(schema *openapi3.Schema, depth int) bool {
	for range spec.MaxRefChain {
		if schema.Type == nil && len(schema.AllOf) == 1 {
			schema = schema.AllOf[0].Value
		}
	}
	if !schema.Type.IsSingle() || schema.OneOf != nil || schema.AnyOf != nil || schema.AllOf != nil {
		return false
	}
	inside := slices.Collect(maps.Values(schema.Properties))
	if schema.Items != nil {
		inside = append(inside, schema.Items)
	}
	isScalar := !schema.Type.Is(openapi3.TypeArray) && !schema.Type.Is(openapi3.TypeObject)
	undecodable := func(member *openapi3.SchemaRef) bool { return !decodable(member.Value, depth-1) }
	return isScalar || depth > 0 && !slices.ContainsFunc(inside, undecodable)
}
