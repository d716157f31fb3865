// Package reply sends an operation's request through the gate and turns the API's answer into a result.
package reply

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html/charset"

	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// Options says how one operation's replies are read, beyond what its request's Limits and Operation say.
type Options struct {
	Filter *shape.Filter       // nil for none
	Reader tool.ResponseReader // nil for none
}

// Fetch sends a request, whose Operation must be set, and reads the answer.
func Fetch(ctx context.Context, gate *egress.Gate, request egress.Request, options Options) tool.Result {
	request.KeepRedirect = request.Limits.MaxRedirects == 0
	response, err := gate.Do(ctx, request)
	if err != nil {
		return tool.Result{Error: err}
	}
	defer response.Close()
	body, err := read(ctx, response, request.Operation, options.Reader)
	result := response.Result()
	result.Headers = headers(response, request.Operation.ResponseHeaders)
	write := !tool.IsRead(request.Method)
	if write && response.Status == http.StatusSeeOther {
		result.Error = nil
	}
	if err == nil {
		err = body.present(ctx, &result, request.Limits, options.Filter)
	}
	switch {
	case err == nil:
	case write || result.Error != nil:
		// The status is the news. An error here would have the model repeat a write that took effect.
		result.Truncated, result.Note = true, "The body is left out. "+err.Error()
	default:
		result.Error = err
	}
	return result
}

func headers(response *egress.Response, names []string) (passed map[string]string) {
	if response.Status == http.StatusSeeOther {
		names = append(slices.Clip(names), "Location")
	}
	for _, name := range names {
		if values := response.Header.Values(name); len(values) > 0 {
			if passed == nil {
				passed = map[string]string{}
			}
			passed[name] = response.Redact(strings.Join(values, ", "))
		}
	}
	return passed
}

// body is a reply's bytes, redacted.
type body struct {
	bytes       []byte
	more        bool // max_bytes cut it short
	contentType string
	mediaType   string
	response    *egress.Response
}

func read(ctx context.Context, response *egress.Response, operation *tool.Operation, reader tool.ResponseReader) (body, *tool.Error) {
	if reader != nil && response.Status < http.StatusMultipleChoices {
		value, err := reader(ctx, operation, response.Stream()) //nolint:bodyclose // Fetch closes the response
		if coded, ok := errors.AsType[*tool.Error](err); ok {
			return body{}, coded
		} else if err != nil {
			return body{}, tool.Errorf(tool.Internal, "the reply could not be read: %s", response.Redact(err.Error()))
		}
		if value != nil {
			return body{bytes: []byte(response.Redact(string(value))), mediaType: "application/json", response: response}, nil
		}
		if response.Result().BytesRead > 0 {
			return body{}, tool.Errorf(tool.Internal, "the program read a part of the reply, and then declined it")
		}
	}
	data, more, err := response.Read()
	return body{data, more, response.Header.Get("Content-Type"), response.MediaType(), response}, err
}

// present puts the body in the result: JSON as JSON, text as a string and bytes as base64.
func (b body) present(ctx context.Context, result *tool.Result, limits tool.Limits, filter *shape.Filter) *tool.Error {
	if len(b.bytes) == 0 {
		return nil
	}
	if result.Status >= http.StatusMultipleChoices {
		filter = nil
	}
	if !b.isText() {
		return b.presentBytes(result, limits, filter)
	}
	text := bytes.TrimPrefix(b.utf8(), []byte("\uFEFF"))
	if wire.IsJSON(b.mediaType) || filter != nil || b.mediaType == "" {
		if b.more && (wire.IsJSON(b.mediaType) || filter != nil) {
			return tool.Errorf(tool.TooLarge, "the reply is larger than max_bytes (%d); ask for less", limits.MaxBytes)
		}
		escaped := bytes.Contains(text, []byte(`\u00`)) // the gate does not see a secret through escaped letters
		if value, ok := jsontree.Compact(text); ok {
			if escaped {
				value = jsontree.RedactJSON(value, b.response.Redact)
			}
			return presentJSON(ctx, result, value, limits, filter, b.response)
		}
	}
	if filter != nil { // what the filter would have kept back must not get through
		return errNotJSON
	}
	head, cut := tool.CutChars(string(text), limits.MaxChars)
	result.Body, result.Truncated = tool.AppendString(nil, head), cut || b.more
	if wire.IsJSON(b.mediaType) && endsEarly(text) { // where a closed connection ends the body, nothing else shows the cut
		result.Truncated, result.Note = true, "The server's JSON ends too early, so the part that came is given as text."
	}
	return nil
}

func endsEarly(text []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
	return errors.Is(err, io.ErrUnexpectedEOF)
}

var errNotJSON = tool.Errorf(tool.FilterFailed, "the reply is not JSON, so response_filter cannot be applied to it")

func presentJSON(ctx context.Context, result *tool.Result, value []byte, limits tool.Limits, filter *shape.Filter, response *egress.Response) (err *tool.Error) {
	if filter != nil {
		if value, err = filter.Apply(ctx, value, limits.MaxBytes); err != nil {
			return err
		}
		value = jsontree.RedactJSON(value, response.Redact)
	}
	result.Body, result.Note, err = shape.Fit(value, limits.MaxChars)
	result.Truncated = result.Note != ""
	return err
}

func (b body) presentBytes(result *tool.Result, limits tool.Limits, filter *shape.Filter) *tool.Error {
	switch {
	case filter != nil:
		return errNotJSON
	case b.more:
		return tool.Errorf(tool.TooLarge, "the reply is larger than max_bytes (%d)", limits.MaxBytes)
	case base64.StdEncoding.EncodedLen(len(b.bytes)) > limits.MaxChars:
		return tool.Errorf(tool.TooLarge, "the reply's %d bytes do not fit in max_chars (%d) as base64", len(b.bytes), limits.MaxChars)
	}
	result.Body, result.Encoding = append(base64.StdEncoding.AppendEncode([]byte{'"'}, b.bytes), '"'), "base64"
	return nil
}

// utf8 decodes the body as a UTF-16 byte order mark or else its Content-Type says. With neither, it is UTF-8.
func (b body) utf8() []byte {
	_, label, _ := strings.Cut(strings.ToLower(b.contentType), "charset=")
	label, _, _ = strings.Cut(label, ";")
	encoding, name := charset.Lookup(strings.Trim(label, `" `))
	if head := b.bytes[:min(len(b.bytes), 3)]; !utf8.Valid(head) {
		if marked, markedName, certain := charset.DetermineEncoding(head, ""); certain {
			encoding, name = marked, markedName
		}
	}
	if encoding == nil || name == "utf-8" {
		return b.bytes
	}
	text, _ := encoding.NewDecoder().Bytes(b.bytes) // decoders replace what is invalid
	return []byte(b.response.Redact(string(text)))
}

var textualSuffixes = []string{"xml", "yaml", "json", "jsonl", "json-seq", "javascript", "x-www-form-urlencoded", "csv", "graphql", "sql", "toml", "jwt"}

func (b body) isText() bool {
	if b.mediaType == "" {
		return utf8.Valid(b.bytes)
	}
	return wire.IsJSON(b.mediaType) || strings.HasPrefix(b.mediaType, "text/") ||
		slices.ContainsFunc(textualSuffixes, func(suffix string) bool { return strings.HasSuffix(b.mediaType, suffix) })
}
