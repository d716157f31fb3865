package wire

import (
	"errors"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// A style repeats a list's or an object's name for each value in it, so a few kilobytes of arguments could
// spell gigabytes. All names together may take freeNameBytes, and nameBytesPerValue more for each value.
const (
	freeNameBytes     = 64 << 10
	nameBytesPerValue = 128
)

var errLongNames = errors.New("would repeat a very long name for each of its values: use shorter keys")

// size estimates what a value takes when it is spelled, before escapes.
type size struct{ names, texts, values int64 }

// add counts a value whose name has some length.
func (s *size) add(name int, v jsontree.Value) {
	s.names += int64(name)
	s.texts += int64(len(v.Text))
	s.values++
	for _, m := range v.Members {
		s.add(name+len(m.Key), m.Value)
	}
}

func (s *size) checkNames() error {
	if s.names > freeNameBytes+nameBytesPerValue*s.values {
		return errLongNames
	}
	return nil
}

// Measure returns the least bytes that a parameter's value takes, without spelling it. It refuses one whose
// names would be out of all proportion, with an error that lacks its subject.
func Measure(v jsontree.Value) (int64, error) {
	var s size
	s.add(0, v)
	return s.texts, s.checkNames()
}

// CheckNames refuses a body whose names would be out of all proportion, with an error that lacks its subject.
func (m *Media) CheckNames(v jsontree.Value) error {
	if m.Format != Form && m.Format != Multipart {
		return nil
	}
	var s size
	for _, field := range v.Members {
		if _, styled := m.style(field.Key); styled {
			s.add(len(field.Key), field.Value)
		} else if field.Kind == jsontree.List {
			s.names += int64(len(field.Key)) * int64(len(field.Members))
			s.values += int64(len(field.Members))
		}
	}
	return s.checkNames()
}
