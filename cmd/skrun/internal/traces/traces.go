// Package traces sets OpenTelemetry up from the standard OTEL_* variables, and exports spans through a gate.
// The SDK's own exporter would bring gRPC and an HTTP client with it.
package traces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/net/http/httpguts"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
)

const (
	defaultTimeout = 10 * time.Second
	// flushTimeout is how long a collector that is down can hold up the end of the process.
	flushTimeout = 2 * time.Second
)

// Start returns a tracer, which is nil unless the variables name an endpoint. Settings that cannot be used are
// logged and leave traces off, since a platform may set them for all its programs. Stop sends the last spans.
func Start(version string) (tracer trace.Tracer, stop func()) {
	exporter, err := exporterFromEnvironment()
	if err != nil {
		slog.Warn("traces are off", "cause", err)
	}
	if exporter == nil {
		return nil, func() {}
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("tracing failed", "cause", err) }))
	// The provider would let these override OTEL_SERVICE_NAME. Having no schema, they cannot conflict with it.
	service, _ := resource.Merge(resource.NewSchemaless(
		attribute.String("service.name", "skrun"), attribute.String("service.version", version),
	), resource.Environment())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return provider.Tracer(scopeName), func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			slog.Warn("the last spans were not exported", "cause", err)
		}
	}
}

// Join returns a context in the trace that a traceparent names. One that is malformed changes nothing.
func Join(ctx context.Context, traceParent string) context.Context {
	if traceParent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceParent})
}

// setting reads an exporter's variable for traces, or else the one for all signals.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// exporterFromEnvironment returns nil if traces are off.
func exporterFromEnvironment() (*exporter, error) {
	endpoint := setting("ENDPOINT")
	isWanted := strings.Contains(cmp.Or(os.Getenv("OTEL_TRACES_EXPORTER"), "otlp"), "otlp")
	if endpoint == "" || !isWanted || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		endpoint = strings.TrimSuffix(endpoint, "/") + "/v1/traces"
	}
	e := &exporter{timeout: defaultTimeout}
	var err error
	if e.url, err = allow.Parse(endpoint); err != nil {
		return nil, fmt.Errorf("the OTLP endpoint: %w", err)
	}
	if e.header, err = parseHeaders(setting("HEADERS")); err != nil {
		return nil, err
	}
	switch protocol := setting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		e.header.Set("Content-Type", "application/x-protobuf")
	case "http/json":
		e.asJSON = true
		e.header.Set("Content-Type", "application/json")
	default:
		return nil, fmt.Errorf("the OTLP protocol is %q, but skrun speaks http/protobuf and http/json", protocol)
	}
	if milliseconds, err := strconv.Atoi(setting("TIMEOUT")); err == nil && milliseconds > 0 {
		e.timeout = time.Duration(milliseconds) * time.Millisecond
	}
	config := egress.Only(e.url)
	config.ClientKey = dsl.Secret{File: dsl.Path(setting("CLIENT_KEY"))}
	if config.ExtraCAs, err = readIfNamed(setting("CERTIFICATE")); err != nil {
		return nil, err
	}
	if config.ClientCert, err = readIfNamed(setting("CLIENT_CERTIFICATE")); err != nil {
		return nil, err
	}
	e.gate = egress.New(config)
	return e, nil
}

func readIfNamed(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	return os.ReadFile(path)
}

// parseHeaders reads a list of name=value. Its error repeats nothing of it, as it may hold a key.
func parseHeaders(list string) (http.Header, error) {
	header := http.Header{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !found || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("the OTLP headers are not a list of name=value")
		}
		header.Add(name, value)
	}
	return header, nil
}
