package policytest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// resultValue is the result as a model gets it. The fields that it leaves out when empty are null.
func resultValue(result tool.Result) cty.Value {
	fields := jsonValue(result.AppendJSON(nil))
	if fields.IsNull() {
		return fields
	}
	values, optional := fields.AsValueMap(), []string{"note", "headers", "encoding", "images"}
	if result.Kind == tool.WebReader {
		optional = []string{"note", "next_offset", "total_chars"}
	}
	for _, name := range optional {
		if _, ok := values[name]; !ok {
			values[name] = cty.NullVal(cty.DynamicPseudoType)
		}
	}
	return cty.ObjectVal(values)
}

// requestsValue maps each fixture's host to its requests from one call, in order. A host is also there under
// the assertion's own spelling of it.
func (t *writtenTest) requestsValue(lab *Lab, call *Call, assertion *dsl.Assertion) cty.Value {
	hosts, words := map[string]cty.Value{}, assertion.Words()
	for _, fixture := range t.Fixtures {
		var requests []cty.Value
		for _, request := range lab.requestsIn(call.Traffic, fixture.Host) {
			requests = append(requests, requestValue(request, words))
		}
		hosts[fixture.Host] = cty.TupleVal(requests)
	}
	for _, word := range words {
		if fixture := t.Fixture(word); fixture != nil {
			hosts[word] = hosts[fixture.Host]
		}
	}
	return cty.ObjectVal(hosts)
}

// requestValue also offers each header under any spelling among words. Otherwise an assertion that
// "authorization" is absent would hold while Authorization was sent.
func requestValue(request fixtures.Request, words []string) cty.Value {
	headers := map[string]cty.Value{}
	for name, values := range request.Header {
		headers[name] = textValue(strings.Join(values, ", "))
	}
	for _, word := range words {
		if value, ok := headers[http.CanonicalHeaderKey(word)]; ok {
			headers[word] = value
		}
	}
	query := map[string]cty.Value{}
	for name, texts := range request.Query {
		values := make([]cty.Value, len(texts))
		for i, text := range texts {
			values[i] = textValue(text)
		}
		query[name] = values[0]
		if len(values) > 1 {
			query[name] = cty.TupleVal(values)
		}
	}
	call, toolName := request.MCP(), cty.NullVal(cty.String)
	if call.Tool != "" {
		toolName = textValue(call.Tool)
	}
	return cty.ObjectVal(map[string]cty.Value{
		"tool": toolName, "arguments": jsonValue(call.Arguments),
		"method": textValue(request.Method), "url": textValue(request.URL()), "path": textValue(request.Path),
		"query": cty.ObjectVal(query), "headers": cty.ObjectVal(headers),
		"body": textValue(string(request.Body)), "json": jsonValue(request.Body),
	})
}

func textValue(text string) cty.Value { return cty.StringVal(strings.ToValidUTF8(text, "\uFFFD")) }

// jsonValue is null for what is not JSON. cty's own decoder scans a value again at each depth.
func jsonValue(text []byte) cty.Value {
	var decoded any
	if decoder := json.NewDecoder(bytes.NewReader(text)); json.Valid(text) {
		decoder.UseNumber()
		_ = decoder.Decode(&decoded)
	}
	return ctyValue(decoded)
}

func ctyValue(decoded any) cty.Value {
	switch decoded := decoded.(type) {
	case string:
		return cty.StringVal(decoded)
	case bool:
		return cty.BoolVal(decoded)
	case json.Number:
		if number, err := cty.ParseNumberVal(string(decoded)); err == nil {
			return number
		}
	case []any:
		items := make([]cty.Value, len(decoded))
		for i, item := range decoded {
			items[i] = ctyValue(item)
		}
		return cty.TupleVal(items)
	case map[string]any:
		members := make(map[string]cty.Value, len(decoded))
		for name, member := range decoded {
			members[name] = ctyValue(member)
		}
		return cty.ObjectVal(members)
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

func valueJSON(value cty.Value) json.RawMessage {
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return tool.AppendString(nil, value.Type().FriendlyName())
	}
	return plainJSON(text)
}
