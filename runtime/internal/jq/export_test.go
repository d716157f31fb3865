package jq

import "context"

// ErrNeedsWorker is what Project returns for a program or an input that is left to a worker.
var ErrNeedsWorker = errNeedsWorker

// Project runs a program in this process, as a projection.
func (p *Program) Project(attribute string, input []byte, maxBytes int) ([]byte, error) {
	if p.projection == nil {
		return nil, errNeedsWorker
	}
	return project(context.Background(), p.projection, input, outputs{use: use(attribute), maxBytes: maxBytes})
}

// Interpret runs a program in this process, with gojq.
func (p *Program) Interpret(attribute string, input []byte, maxBytes int) ([]byte, error) {
	_, code, err := compile(p.text)
	if err != nil {
		return nil, err
	}
	return interpret(code, input, outputs{use: use(attribute), maxBytes: maxBytes})
}

// IsTooLarge reports whether Project or Interpret passed maxBytes.
func IsTooLarge(err error) bool { return err == errTooLarge } //nolint:errorlint // It is never wrapped.
