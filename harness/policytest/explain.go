package policytest

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/tool"
)

// maxShownChars bounds each value in an explanation. The JSON report has them whole.
const maxShownChars = 600

// Explain says, in plain text, why a check failed: each failure, then the call and its traffic.
func (o *Outcome) Explain() string {
	var parts []string
	for _, failure := range o.Failures {
		parts = append(parts, failure.explain())
	}
	if o.Call != nil {
		parts = append(parts, o.Call.String())
	}
	return dsl.Printable(strings.Join(parts, "\n\n"))
}

func (f Failure) explain() string {
	lines := []string{strings.ReplaceAll(f.Message, "\n", "\n| ")}
	if f.Source != "" {
		place := dsl.OneLine(fmt.Sprintf("%s:%d", f.File, f.Line))
		margin := "\n  " + strings.Repeat(" ", utf8.RuneCountInString(place)) + " | "
		lines = append(lines, "  "+place+" | "+strings.ReplaceAll(f.Source, "\n", margin))
	}
	for _, value := range f.Values {
		lines = append(lines, fmt.Sprintf("  %s is %s", value.Expression, showJSON(value.Value)))
	}
	if f.Advice != "" {
		lines = append(lines, dsl.Indent(f.Advice))
	}
	return strings.Join(lines, "\n")
}

// String shows the call, its result and its traffic in order.
func (c *Call) String() string {
	traffic := strings.ReplaceAll(c.Traffic.String(), "\n", "\n         ")
	return fmt.Sprintf("Call     %s %s\nResult   %s\nTraffic  %s",
		dsl.OneLine(c.Tool), showJSON(c.Arguments), showResult(c.Result), traffic)
}

// showResult leaves out the time and the fields that are empty, and shortens each of the others.
func showResult(result tool.Result) string {
	result.FetchedAt = time.Time{}
	if result.FinalURL == result.URL {
		result.FinalURL = ""
	}
	var fields []string
	decoder := jsontext.NewDecoder(strings.NewReader(result.String()), jsontext.AllowDuplicateNames(true))
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		token, _ := decoder.ReadToken()
		name := token.String()
		var value jsontext.Value
		value, err = decoder.ReadValue()
		if !slices.Contains([]string{"null", `""`, "false"}, string(value)) {
			fields = append(fields, fmt.Sprintf("%q:%s", name, showJSON(value)))
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func showJSON(text []byte) string {
	return dsl.OneLine(tool.Shorten(string(plainJSON(text)), maxShownChars))
}

// plainJSON undoes needless escapes. Text that is not JSON stays as it is.
func plainJSON(text []byte) []byte {
	value := jsontext.Value(slices.Clone(text))
	_ = value.Format()
	return value
}
