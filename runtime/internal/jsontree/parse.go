package jsontree

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads one JSON value. Unless an option allows it, an object may not repeat a key. The strings of the value
// share one copy of the text, so clone one that is to outlive the rest.
func Parse(text []byte, options ...jsontext.Options) (Value, error) {
	p := parsers.Get().(*parser)
	defer p.release()
	p.text = string(text)
	p.input = *bytes.NewBuffer(text)
	p.decoder.Reset(&p.input, options...)
	v, err := p.value()
	if err != nil {
		return Value{}, err
	}
	if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("more follows the value")
	}
	return v, nil
}

// Read is Parse for text that is known to be JSON, or to be empty. Any other text gives an absent value.
func Read(text []byte) Value {
	v, _ := Parse(text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return v
}

type parser struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
	text    string
	open    []Member // the members so far of each list and object that has not ended
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	const mostKept = 4096
	if len(p.text) <= mostKept*8 && cap(p.open) <= mostKept {
		p.open = p.open[:0]
		parsers.Put(p)
	}
}

func (p *parser) value() (Value, error) {
	kind := KindOf(p.decoder.PeekKind())
	if kind == List || kind == Object {
		return p.container(kind)
	}
	text, err := p.scalar()
	if kind == Null {
		text = ""
	}
	return Value{Kind: kind, Text: text}, err
}

// scalar returns a string's content, or the spelling of another scalar.
func (p *parser) scalar() (string, error) {
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(p.decoder.InputOffset())
	text := p.text[end-len(raw) : end]
	switch {
	case text[0] != '"':
		return text, nil
	case !strings.Contains(text, `\`):
		return text[1 : len(text)-1], nil
	}
	unquoted, _ := jsontext.AppendUnquote(nil, raw) // the decoder has checked it
	return string(unquoted), nil
}

func (p *parser) container(kind Kind) (v Value, err error) {
	if _, err = p.decoder.ReadToken(); err != nil {
		return Value{}, err
	}
	first := len(p.open)
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		var m Member
		if kind == Object {
			if m.Key, err = p.scalar(); err != nil {
				return Value{}, err
			}
		}
		if m.Value, err = p.value(); err != nil {
			return Value{}, err
		}
		p.open = append(p.open, m)
	}
	v.Kind = kind
	if len(p.open) > first {
		v.Members = slices.Clone(p.open[first:])
	}
	p.open = p.open[:first]
	_, err = p.decoder.ReadToken()
	return v, err
}

// KindOf returns the kind of the value that a token starts.
func KindOf(token jsontext.Kind) Kind {
	switch token {
	case '{':
		return Object
	case '[':
		return List
	case '"':
		return String
	case '0':
		return Number
	case 't', 'f':
		return Bool
	}
	return Null
}
