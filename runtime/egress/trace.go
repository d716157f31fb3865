package egress

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// sendTraced makes one request, in a span of its own if the call is traced. The span lasts until the reply's
// headers have come. It names the server, but no path or query, since those hold content.
func (x *exchange) sendTraced(ctx context.Context, u allow.URL) (*Response, *tool.Error) {
	tracer := x.session.gate.config.Tracer
	if tracer == nil || !trace.SpanContextFromContext(ctx).IsValid() {
		return x.send(ctx, u)
	}
	ctx, span := tracer.Start(ctx, x.request.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", x.request.Method), attribute.String("url.scheme", u.Scheme),
		attribute.String("server.address", u.Host), attribute.Int("server.port", u.Port)))
	defer span.End()
	response, failure := x.send(ctx, u)
	if failure != nil {
		span.SetAttributes(attribute.String("error.type", string(failure.Code)))
	} else {
		span.SetAttributes(attribute.Int("http.response.status_code", response.Status))
	}
	if failure != nil || response.Status >= http.StatusBadRequest {
		span.SetStatus(codes.Error, "")
	}
	return response, failure
}

// addTraceParent joins a request to the trace that it is in, if any. A tracestate is free text from the
// caller, so it is never passed on.
func addTraceParent(ctx context.Context, header http.Header) {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		flags := span.TraceFlags() & trace.FlagsSampled
		header.Set("Traceparent", "00-"+span.TraceID().String()+"-"+span.SpanID().String()+"-"+flags.String())
	}
}
