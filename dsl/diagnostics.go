package dsl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Errorf makes an error for a policy's author. The detail says what is wrong, why, and the fix.
func Errorf(at hcl.Range, summary, format string, args ...any) *hcl.Diagnostic {
	diag := &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...)}
	if at.Filename != "" {
		diag.Subject = &at
	}
	return diag
}

// Warningf is Errorf for what does not stop a policy from compiling.
func Warningf(at hcl.Range, summary, format string, args ...any) *hcl.Diagnostic {
	diag := Errorf(at, summary, format, args...)
	diag.Severity = hcl.DiagWarning
	return diag
}

// Place is a range as "file:line".
func Place(at hcl.Range) string { return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line) }

func (f *Files) keep(path string, text []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sources == nil {
		f.sources = map[string]*hcl.File{}
	}
	f.sources[path] = &hcl.File{Bytes: text}
}

// conceal stars out source text that may be a secret, so that no snippet repeats it.
func (f *Files) conceal(at hcl.Range) {
	if text := f.source(at.Filename); text != nil {
		stars := bytes.Repeat([]byte("*"), at.End.Byte-at.Start.Byte)
		f.keep(at.Filename, slices.Concat(text[:at.Start.Byte], stars, text[at.End.Byte:]))
	}
}

func (f *Files) source(path string) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if file := f.sources[path]; file != nil {
		return file.Bytes
	}
	return nil
}

// Snippet returns the source text of a range, or nothing if its file was not parsed here.
func (f *Files) Snippet(at hcl.Range) string { return string(at.SliceBytes(f.source(at.Filename))) }

// Description is a diagnostic as printable text, in parts that a terminal may style.
type Description struct {
	Severity, Summary, Detail string
	// File is empty if the diagnostic has no place.
	File string
	Line int
	// Marked is the source text that the diagnostic is about, between the rest of its line.
	Before, Marked, After string
}

// Describe puts diagnostics in source order, and finds the line that each is about.
func (f *Files) Describe(diags hcl.Diagnostics) (described []Description) {
	for _, diag := range inSourceOrder(diags) {
		d := Description{Severity: "Error", Summary: Printable(diag.Summary), Detail: Printable(diag.Detail)}
		if diag.Severity == hcl.DiagWarning {
			d.Severity = "Warning"
		}
		if at := diag.Subject; at != nil {
			d.File, d.Line = Printable(at.Filename), at.Start.Line
			d.Before, d.Marked, d.After = excerpt(f.source(at.Filename), *at)
		}
		described = append(described, d)
	}
	return described
}

func (d Description) String() string {
	text := d.Severity + ": " + d.Summary + "\n"
	if d.File != "" {
		text += fmt.Sprintf("  on %s line %d:\n", d.File, d.Line)
	}
	if source := d.Before + d.Marked + d.After; source != "" {
		text += fmt.Sprintf("%5d | %s\n", d.Line, source)
	}
	return text + Indent(d.Detail)
}

// Err is nil unless diags has errors. Its text describes all of them, where hcl.Diagnostics as an
// error shows only the first.
func (f *Files) Err(diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	var texts []string
	for _, description := range f.Describe(diags) {
		texts = append(texts, description.String())
	}
	return errors.New(strings.Join(texts, "\n\n"))
}

// Err is Files.Err for the policy's files.
func (p *Policy) Err(diags hcl.Diagnostics) error { return p.Files.Err(diags) }

// excerpt splits the first line of a range around it. A long line is cut down to the range's surroundings.
func excerpt(source []byte, at hcl.Range) (before, marked, after string) {
	const margin = 120
	start := min(at.Start.Byte, len(source))
	line, _, _ := bytes.Cut(source[start:], []byte("\n"))
	line = line[:min(len(line), 2*margin)]
	length := min(max(at.End.Byte-start, 0), len(line))
	first := max(bytes.LastIndexByte(source[:start], '\n')+1, start-margin)
	return Printable(string(source[first:start])), Printable(string(line[:length])), Printable(string(line[length:]))
}

func inSourceOrder(diags hcl.Diagnostics) hcl.Diagnostics {
	return slices.SortedStableFunc(slices.Values(diags), func(a, b *hcl.Diagnostic) int {
		x, y := cmp.Or(a.Subject, &hcl.Range{}), cmp.Or(b.Subject, &hcl.Range{})
		return cmp.Or(cmp.Compare(x.Filename, y.Filename), cmp.Compare(x.Start.Byte, y.Start.Byte))
	})
}
