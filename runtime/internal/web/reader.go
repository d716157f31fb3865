// Package web is the web reader: the tool that fetches a page through the gate and returns its text.
package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/web/extract"
	"github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/tool"
)

// reader is a compiled web_reader block. It is immutable.
type reader struct {
	block   *dsl.WebReader
	tool    *extension.Tool
	types   mediaTypes
	extract extract.Options
}

// Compile checks a block and describes its tool. It returns a kind even if there are errors.
func Compile(policy *dsl.Policy, block *dsl.WebReader) (extension.Kind, hcl.Diagnostics) {
	types, diags := compileTypes(block)
	r := &reader{block: block, types: types, extract: extract.Options{Plain: block.Format == "text"}}
	r.tool = &extension.Tool{SchemaFromProgram: true, Tool: &tool.Tool{
		Name:        block.Name + "-read_page",
		Description: describe(block),
		InputSchema: fmt.Appendf(nil, schema, maxFindChars, block.MaxChars),
		Annotations: tool.Annotations{ReadOnly: true, Idempotent: true, OpenWorld: true},
		Reads:       true,
		URLArgument: "url",
	}}
	diags = append(diags, r.compileKnown(policy)...)
	if block.Selector != "" {
		r.extract.Select = compileSelectors(block.At("selector"), &diags, block.Selector)
	}
	if len(block.ExcludeSelectors) > 0 {
		r.extract.Exclude = compileSelectors(block.At("exclude_selectors"), &diags, block.ExcludeSelectors...)
	}
	return r, diags
}

func compileSelectors(at hcl.Range, diags *hcl.Diagnostics, selectors ...string) cascadia.SelectorGroup {
	var all cascadia.SelectorGroup
	for _, selector := range selectors {
		group, err := cascadia.ParseGroup(selector)
		if err != nil {
			*diags = diags.Append(dsl.Errorf(at, "Invalid selector",
				"%q is not a CSS selector: %v. Write one such as \"main\", \"#content\" or \"div.banner\".", selector, err))
		}
		all = append(all, group...)
	}
	return all
}

const maxFindChars = 200

const schema = `{"type":"object","properties":{` +
	`"url":{"type":"string","description":"The absolute http or https URL of the page, on an allowed host. ` +
	`A #fragment starts the text at that place."},` +
	`"find":{"type":"string","maxLength":%d,"description":"Words to look for, in any case. ` +
	`Returns only the passages of the whole page that have them, the best first."},` +
	`"full":{"type":"boolean","description":"True to get all visible text, with menus and footers. ` +
	`Use it if the main content lacks what you need."},` +
	`"offset":{"type":"integer","minimum":0,"description":"To read on, the next_offset of the last result. ` +
	`Keep url, find and full the same."},` +
	`"max_chars":{"type":"integer","minimum":1,"description":"The most characters of text to return. ` +
	`The default, and the ceiling, is %d."}},` +
	`"required":["url"],"additionalProperties":false}`

// describe tells the model what the tool is for, where it may go and what comes back.
func describe(block *dsl.WebReader) string {
	const maxListed = 50
	hosts := make([]string, len(block.AllowedHosts))
	for i, host := range block.AllowedHosts {
		hosts[i] = host.String()
	}
	slices.Sort(hosts)
	list := dsl.Listed(slices.Compact(hosts), maxListed)
	format := "Markdown"
	if block.Format == "text" {
		format = "plain text"
	}
	if block.PDF {
		format += "; of a PDF, all its pages"
	}
	purpose := cmp.Or(strings.TrimSpace(block.Description), wording.Own("Read a web page."))
	return wording.AppendParagraph(purpose, fmt.Sprintf("Allowed hosts: %s. Any other URL is refused. "+
		"Returns JSON with title, text (the main content, as %s), total_chars, truncated, "+
		"next_offset if there is more, and error (null, or a code and a detail).", list, format))
}

func (r *reader) Tools() []*extension.Tool { return []*extension.Tool{r.tool} }

func (*reader) Traits() extension.Traits {
	const advice = "A reader reaches only the hosts that it lists. Add:\n\n  allowed_hosts = [\"www.example.com\"]"
	return extension.Traits{HostsAdvice: advice}
}

func (r *reader) Sample(*extension.Tool, extension.Trial) (tool.Sample, error) {
	return tool.Sample{FollowsRefresh: true, ReadsRobots: r.block.Robots}, nil
}

// Probes is empty, since a reader's own settings decide what it shows, and not what it sends.
func (*reader) Probes(extension.Trial) []tool.Probe { return nil }

// number returns an integer argument, or 0 if it is absent. One too large to mean anything is capped.
func number(arguments check.Arguments, name string) int {
	digits, _ := arguments[name].(json.Number)
	value, _ := digits.Float64()
	return int(min(value, 1<<31-1))
}
