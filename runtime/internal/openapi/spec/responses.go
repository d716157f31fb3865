package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/names"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// loadResponses notes the media types of successful replies. The rest is read only if WithResponses is set.
func (s *Spec) loadResponses(op *Operation, e *Entry) {
	if s.swagger {
		op.Produces = s.inherited(e, "produces")
	}
	if s.WithResponses {
		op.Responses = openapi3.NewResponsesWithCapacity(1)
	}
	for _, m := range s.object(s.field(e.node, "responses")).Members() {
		if strings.HasPrefix(m.Key, "2") && !s.swagger {
			for _, media := range s.object(s.object(m.Node).Get("content")).Members() {
				if !slices.Contains(op.Produces, media.Key) {
					op.Produces = append(op.Produces, s.mediaNames(media.Node, []string{media.Key})...)
				}
			}
		}
		if s.WithResponses && !strings.HasPrefix(m.Key, "x-") {
			op.Responses.Set(m.Key, &openapi3.ResponseRef{Value: s.response(s.object(m.Node), op.Produces)})
		}
	}
}

func (s *Spec) response(n *tree.Node, produces []string) *openapi3.Response {
	response := &openapi3.Response{Description: new(s.prose(n.Get("description"))), Content: openapi3.Content{}}
	for _, m := range s.object(n.Get("content")).Members() {
		response.Content[m.Key] = s.mediaType(m.Node)
	}
	if !s.swagger {
		return response
	}
	schema := s.schema(n.Get("schema"))
	if len(produces) == 0 {
		produces = []string{"application/json"}
	}
	if schema != nil {
		for _, name := range produces {
			response.Content[name] = &openapi3.MediaType{Schema: schema}
		}
	}
	for _, m := range s.object(n.Get("examples")).Members() {
		response.Content[m.Key] = &openapi3.MediaType{Schema: schema, Example: plain(s.follow(m.Node).Value())}
	}
	return response
}

func (s *Spec) loadExamples(media *openapi3.MediaType, n *tree.Node) {
	media.Example = plain(s.follow(n.Get("example")).Value())
	for _, m := range s.object(n.Get("examples")).Members() {
		example := s.object(m.Node)
		written := example.Get("value")
		if written == nil {
			written = example.Get("dataValue")
		}
		if written == nil {
			continue
		}
		if media.Examples == nil {
			media.Examples = openapi3.Examples{}
		}
		media.Examples[m.Key] = &openapi3.ExampleRef{Value: openapi3.NewExample(plain(s.follow(written).Value()))}
	}
}

// shared refers to a schema that has been reached before. kin-openapi prints a schema by following
// every reference that has no name, so one that may close a cycle needs a name.
func (s *Spec) shared(schema *openapi3.Schema, at *tree.Node) *openapi3.SchemaRef {
	if !s.WithResponses {
		return &openapi3.SchemaRef{Value: schema}
	}
	if s.refNames == nil {
		s.refNames = map[*openapi3.Schema]string{}
	}
	if s.refNames[schema] == "" {
		s.refNames[schema] = fmt.Sprintf("#/components/schemas/%s_%d", names.Clean(at.Key(), ""), len(s.refNames))
	}
	return &openapi3.SchemaRef{Ref: s.refNames[schema], Value: schema}
}
