package runtime

import (
	"context"
	"encoding/hex"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/skrun/skrun/runtime/tool"
)

// startSpan opens a call's span, which is nil if calls are not traced. It notes the caller's own trace for the
// audit line either way. A name that is no tool's is the model's text, and stays out of the span.
func (c *Catalog) startSpan(ctx context.Context, record *auditRecord) (context.Context, trace.Span) {
	record.traceID = trace.SpanContextFromContext(ctx).TraceID()
	if c.tracer == nil {
		return ctx, nil
	}
	name := "execute_tool"
	attributes := []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", name), attribute.String("skrun.profile", c.ProfileName()),
		attribute.String("skrun.call.id", hex.EncodeToString(record.id[:])),
	}
	if t := c.Tool(record.toolName); t != nil {
		name += " " + t.Name
		attributes = append(attributes, attribute.String("gen_ai.tool.name", t.Name))
	}
	return c.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...))
}

// endSpan gives an error's code, but not its detail, which may hold content.
func endSpan(span trace.Span, result *tool.Result) {
	if span == nil {
		return
	}
	if code := result.Code(); code != "" {
		span.SetAttributes(attribute.String("error.type", string(code)))
		span.SetStatus(codes.Error, string(code))
	}
	span.End()
}
