package traces

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	scopeName = "github.com/skrun/skrun"
	// maxReplyBytes bounds a collector's answer, of which only the status is used.
	maxReplyBytes = 64 << 10
)

// exporter speaks OTLP over HTTP. A batch that the collector does not take is dropped.
type exporter struct {
	gate    *egress.Gate
	url     allow.URL
	header  http.Header
	asJSON  bool
	timeout time.Duration
}

func (e *exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	body, err := e.encode(spans)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	session := e.gate.Open(egress.Use{Limits: tool.Limits{Timeout: e.timeout, MaxBytes: maxReplyBytes}})
	response, failure := session.Do(ctx, egress.Request{
		Method: http.MethodPost, URL: e.url, Header: e.header, Body: body, KeepRedirect: true,
	})
	if failure != nil {
		return failure
	}
	response.Discard()
	if response.Status/100 != 2 {
		return fmt.Errorf("the collector answered with status %d", response.Status)
	}
	return nil
}

func (e *exporter) Shutdown(context.Context) error {
	e.gate.Close()
	return nil
}

// encode writes a TracesData, which OTLP defines to be the same on the wire as an export request.
func (e *exporter) encode(spans []sdktrace.ReadOnlySpan) ([]byte, error) {
	scope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: scopeName}}
	for _, span := range spans {
		scope.Spans = append(scope.Spans, e.convert(span))
	}
	data := &tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource:   &resourcepb.Resource{Attributes: convertAttributes(spans[0].Resource().Attributes())},
		ScopeSpans: []*tracepb.ScopeSpans{scope},
	}}}
	if e.asJSON {
		return protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(data)
	}
	return proto.Marshal(data)
}

func (e *exporter) convert(span sdktrace.ReadOnlySpan) *tracepb.Span {
	traceID, spanID := span.SpanContext().TraceID(), span.SpanContext().SpanID()
	converted := &tracepb.Span{
		TraceId: e.id(traceID[:]), SpanId: e.id(spanID[:]), Name: span.Name(),
		Kind:              tracepb.Span_SpanKind(span.SpanKind()), // The two are numbered alike.
		StartTimeUnixNano: uint64(span.StartTime().UnixNano()), EndTimeUnixNano: uint64(span.EndTime().UnixNano()),
		Attributes: convertAttributes(span.Attributes()),
	}
	if parent := span.Parent().SpanID(); parent.IsValid() {
		converted.ParentSpanId = e.id(parent[:])
	}
	if status := span.Status(); status.Code == codes.Error {
		converted.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: status.Description}
	}
	return converted
}

// id returns the bytes to encode for a trace's or a span's id. OTLP's JSON wants it in hex, but protojson writes
// base64. So it is given the bytes whose base64 is that hex.
func (e *exporter) id(id []byte) []byte {
	if e.asJSON {
		id, _ = base64.StdEncoding.DecodeString(hex.EncodeToString(id)) // 16 or 32 hex digits are valid base64
	}
	return id
}

// convertAttributes knows the types that skrun's spans have: whole numbers and texts.
func convertAttributes(attributes []attribute.KeyValue) (converted []*commonpb.KeyValue) {
	for _, pair := range attributes {
		value := &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: pair.Value.AsString()}}
		if pair.Value.Type() == attribute.INT64 {
			value.Value = &commonpb.AnyValue_IntValue{IntValue: pair.Value.AsInt64()}
		}
		converted = append(converted, &commonpb.KeyValue{Key: string(pair.Key), Value: value})
	}
	return converted
}
