// Package runtime compiles a policy into a Catalog of tools. Every call, from MCP, HTTP, the command
// line, a Go program or a test, goes through Catalog.Call.
package runtime

import (
	"context"
	"crypto/x509"
	"io"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

// Options connects a catalog to the world. The zero value is the real network, secrets from the
// environment and the disk, no approvals and no audit log.
type Options struct {
	// Network resolves and dials, below the gate's checks.
	Network egress.Network
	// RootCAs stands in for the system's roots.
	RootCAs *x509.CertPool
	// Secrets resolves a reference when a request needs it.
	Secrets func(dsl.Secret) (string, error)
	// Approve asks a person about a request that needs approval.
	Approve Approver
	// Audit gets a JSON line when a call ends, and another before a write is sent. Each is one Write, and
	// they come one at a time. While it fails, or takes more than 2 s over a line, calls are refused.
	Audit io.Writer
	// AuditArguments adds a call's arguments to its lines, redacted, and those of the caller's claims that the
	// policy names.
	AuditArguments bool
	// Tracer gets a span for each call and for each of its requests, with no content in them. Nil makes none.
	Tracer trace.Tracer
	// Auth authenticates the requests of blocks that have auth "callback".
	Auth egress.Callback
	// ReadResponse may read an import's 2xx replies in place of skrun.
	ReadResponse tool.ResponseReader
	// Native holds the Go function of each tool that a native block declares, by the tool's name,
	// "<block>-<function>". Only Compile reads it.
	Native map[string]Function
	// WithoutNative lets a program that reviews or tests policies compile one whose functions it
	// lacks. Such a tool takes any arguments, and returns FUNCTION_MISSING.
	WithoutNative bool
	// Limiter counts calls against rate limits. Nil counts in memory, for this catalog alone.
	Limiter Limiter
	// Store keeps budgets and known values. Nil keeps them in memory, for this catalog alone.
	Store Store
	// Now is the clock by which this catalog counts and remembers. It does not affect timeouts. Nil is time.Now.
	Now func() time.Time
}

// Approver asks a person whether one exact request may be sent. Its error tells the model why
// nobody could be asked.
type Approver func(ctx context.Context, approval Approval) (approved bool, err error)
