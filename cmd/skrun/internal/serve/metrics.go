package serve

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/skrun/skrun/runtime/tool"
)

// okCode is the code label of a call that succeeded.
const okCode = "OK"

// maxScrapes bounds the scrapes at once, as they need no token.
const maxScrapes = 8

type metrics struct {
	calls, errors, refusals, reloads *prometheus.CounterVec
	durations                        *prometheus.HistogramVec
	// full and anonymous are made on the first scrape. The latter names no profile and no tool.
	full, anonymous func() http.Handler
}

func newMetrics(d *Daemon) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		calls:    counter("skrun_calls_total", "Calls by profile, tool and error code, or OK.", "profile", "tool", "code"),
		errors:   counter("skrun_errors_total", "Failed calls by error code. Every code is there from the start.", "code"),
		refusals: counter("skrun_refusals_total", "Requests that the daemon itself turned away.", "code"),
		reloads:  counter("skrun_reloads_total", "Reloads by result.", "result"),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "skrun_call_duration_seconds", Help: "How long calls took.",
			Buckets: []float64{.005, .025, .1, .25, 1, 2.5, 10, 30},
		}, []string{"tool"}),
	}
	m.full = sync.OnceValue(func() http.Handler { return m.newHandler(d, m.calls, m.durations) })
	m.anonymous = sync.OnceValue(func() http.Handler { return m.newHandler(d) })
	return m
}

func (m *metrics) newHandler(d *Daemon, named ...prometheus.Collector) http.Handler {
	// Prometheus sees no increase in a series that it meets for the first time, so these start at zero.
	for _, code := range tool.Codes() {
		m.errors.WithLabelValues(string(code))
	}
	for _, why := range refusals {
		m.refusals.WithLabelValues(why.code)
	}
	m.reloads.WithLabelValues("success")
	m.reloads.WithLabelValues("failure")

	registry := prometheus.NewRegistry()
	registry.MustRegister(named...)
	registry.MustRegister(m.errors, m.refusals, m.reloads,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gauge := func(name, help string, labels prometheus.Labels, value func() int) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels},
			func() float64 { return float64(value()) }))
	}
	gauge("skrun_calls_in_flight", "Calls that have not ended.", nil, d.callsInFlight)
	gauge("skrun_approvals_waiting", "Calls that wait for a person, in a session.", nil, d.approvalsWaiting)
	gauge("skrun_connections", "Open connections of clients.", nil, d.connections.count)
	gauge("skrun_memory_held_bytes", "Memory that is set aside for large requests and replies.", nil, func() int {
		held, _ := d.memory.Use()
		return held
	})
	gauge("skrun_memory_waiting", "Requests and replies that wait for memory.", nil, func() int {
		_, waiting := d.memory.Use()
		return waiting
	})
	gauge("skrun_sessions", "Open MCP sessions of the revisions before 2026-07-28.", nil, func() int {
		return d.sum(func(s *profileServer) int { return s.sessions.count() })
	})
	for _, part := range d.parts() {
		gauge("skrun_failing", "1 while a part of the daemon is failing.", prometheus.Labels{"part": part.name}, func() int {
			if part.failing() {
				return 1
			}
			return 0
		})
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// serveMetrics answers on the callers' port, where one caller must not learn of the others.
func (d *Daemon) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if d.current.Load().needsToken() {
		d.metrics.anonymous().ServeHTTP(w, r)
	} else {
		d.metrics.full().ServeHTTP(w, r)
	}
}

// serveMetricsPort serves the operator's own port, until the server is closed.
func (d *Daemon) serveMetricsPort() *http.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) { d.metrics.full().ServeHTTP(w, r) })
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { d.serveHealth(w) })
	address := d.metricsListener.Addr().String()
	server := &http.Server{MaxHeaderBytes: plainHeaderBytes, ReadTimeout: DefaultHeaderTimeout, IdleTimeout: idleTimeout}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isLoopback(hostName(address)) && !isLoopback(hostName(r.Host)) { // A web page has pointed its name here.
			d.refuse(w, refusedHost, "this port answers only to localhost")
			return
		}
		routes.ServeHTTP(w, r)
	})
	table := &connections{limit: maxScrapes * 2, strangerLimit: d.connections.strangerLimit}
	// Serve returns once the server is closed.
	go server.Serve(clientListener{d.metricsListener, table, DefaultBodyTimeout}) //nolint:errcheck // See above.
	d.options.Log.Info("serving metrics", "address", address)
	return server
}

func (m *metrics) refused(why refusal) { m.refusals.WithLabelValues(why.code).Inc() }

func (d *Daemon) sum(of func(*profileServer) int) (total int) {
	for _, profile := range d.current.Load().profiles {
		total += of(profile.server)
	}
	return total
}

func (d *Daemon) callsInFlight() int {
	return d.sum(func(s *profileServer) int { return int(s.inFlight.Load()) })
}

func (d *Daemon) approvalsWaiting() int {
	return d.sum(func(s *profileServer) int { return int(s.approvals.Load()) })
}

// toolCounters spares a successful call the hashing of its labels.
type toolCounters struct {
	ok       prometheus.Counter
	duration prometheus.Observer
}

func (c *caller) count(name string, code tool.Code, took time.Duration) {
	if c.catalog.Tool(name) == nil {
		name = "" // A name that a client made up must not become a label.
	}
	s, m := c.server, c.server.daemon.metrics
	known, ok := s.counters.Load(name)
	if !ok {
		known = &toolCounters{m.calls.WithLabelValues(s.name, name, okCode), m.durations.WithLabelValues(name)}
		s.counters.Store(name, known)
	}
	counters := known.(*toolCounters)
	counters.duration.Observe(took.Seconds())
	if code == "" {
		counters.ok.Inc()
		return
	}
	m.calls.WithLabelValues(s.name, name, string(code)).Inc()
	m.errors.WithLabelValues(string(code)).Inc()
}
