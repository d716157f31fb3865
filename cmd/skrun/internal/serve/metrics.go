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

type metrics struct {
	calls, errors, refusals, reloads *prometheus.CounterVec
	durations                        *prometheus.HistogramVec
	// handler is made on the first scrape, which a daemon on stdio never has.
	handler func() http.Handler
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
	m.handler = sync.OnceValue(func() http.Handler { return promhttp.HandlerFor(m.registry(d), promhttp.HandlerOpts{}) })
	return m
}

func (m *metrics) registry(d *Daemon) *prometheus.Registry {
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
	registry.MustRegister(m.calls, m.errors, m.refusals, m.reloads, m.durations,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gauge := func(name, help string, labels prometheus.Labels, value func() int) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels},
			func() float64 { return float64(value()) }))
	}
	gauge("skrun_calls_in_flight", "Calls that have not ended.", nil, d.callsInFlight)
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
	return registry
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

// toolCounters spares a successful call the hashing of its labels.
type toolCounters struct {
	ok       prometheus.Counter
	duration prometheus.Observer
}

func (s *profileServer) count(name string, code tool.Code, took time.Duration) {
	m := s.daemon.metrics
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
