package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/jq"
	"github.com/skrun/skrun/runtime/internal/openapi/bind"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/tool"
)

// describe fills in all of a tool but its arguments.
func (c *compiler) describe(op *operation, declared *spec.Operation) {
	t, own := op.tool, op.settings
	c.describeSettings(op)
	server := c.server(declared)
	t.Method, t.Path = op.Method, declared.Template.Text
	t.Description = c.description(own, declared)
	t.Undescribed = own.Description == "" && isBlank(declared.Summary) && isBlank(declared.Description)
	t.Auth = c.authFor(*declared.Security)
	t.Operation.API = tool.API{Title: c.spec.Doc.Info.Title, Version: c.spec.Doc.Info.Version}
	t.Operation.Path, t.Operation.Tags, t.Operation.Servers = t.Path, op.Tags, server.all
	if query := declared.Template.Query; query != nil {
		t.Operation.Query = strings.Join(query, "&")
	}
	for _, together := range *declared.Security {
		t.Operation.Security = append(t.Operation.Security, together)
	}
	op.options.Supplied, op.options.Server = c.supplied(t.Auth), server.Server
}

// describeSettings fills in what the policy says of a tool.
func (c *compiler) describeSettings(op *operation) {
	t, own := op.tool, op.settings
	t.Reads = c.reads(op.Entry, own)
	t.Annotations = annotations(op.Method, t.Reads)
	t.Limits, t.RateLimit = tool.Limits(own.Limits(c.Limits)), tool.Rate(own.RateLimit)
	t.Approval = setting(own.Approval, c.Approval == "all" || c.Approval == "writes" && !t.Reads)
	t.ApprovalStated = own.Approval != nil
	t.Operation = &tool.Operation{
		ID: op.id, Method: op.Method,
		Settings: own.ID, ResponseFilter: own.ResponseFilter, ResponseHeaders: c.ResponseHeaders,
	}
	if own.ResponseFilter != "" {
		var err error
		if op.filter, err = jq.Compile(own.ResponseFilter); err != nil {
			c.fail(own.At("response_filter"), "Invalid filter", "The response_filter is not valid jq: %v.", err)
		}
	}
	op.options = bind.Options{
		ID: op.id, Home: cmp.Or(own.Range, c.At("spec")), Shared: c.Parameters, Operation: own,
		Dynamic:     setting(own.DynamicPayload, c.DynamicPayload),
		Namespacing: setting(own.PayloadNamespacing, c.PayloadNamespacing),
		Separator:   c.NamespaceSeparator, MaxName: c.MaxNameLength, ValueCache: &c.values, Advice: c.advice,
	}
}

// reads reports whether an operation changes nothing: as its block's effect says, or else as the spec does.
func (c *compiler) reads(e *spec.Entry, own *dsl.Operation) bool {
	if own.Effect != "" {
		return own.Effect == "read"
	}
	if procedure := c.procedures[e]; procedure != nil {
		return procedure.Reads
	}
	return tool.IsRead(e.Method)
}

func setting[T any](own *T, inherited T) T {
	if own != nil {
		return *own
	}
	return inherited
}

// description is the block's, which says what the API is for, and then the operation's.
func (c *compiler) description(own *dsl.Operation, declared *spec.Operation) string {
	summary, detail := strings.TrimSpace(declared.Summary), strings.TrimSpace(declared.Description)
	switch {
	case own.Description != "":
		summary, detail = "", ""
	case strings.HasPrefix(detail, strings.TrimSuffix(summary, ".")):
		summary = ""
	}
	text := paragraphs(c.Description, own.Description, wording.WithoutHTML(paragraphs(summary, detail)))
	if own.Description == "" && summary == "" && detail == "" {
		text = wording.AppendParagraph(text, declared.Method+" "+declared.Template.Text)
	}
	if declared.Deprecated && own.Description == "" {
		text = wording.AppendParagraph(text, "Deprecated.")
	}
	return text
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// showPins writes the values that the policy fixes into the path that people and models are shown.
func (op *operation) showPins() {
	t, pinned := op.tool, op.plan.PinnedPath()
	if t.Undescribed {
		t.Description = strings.Replace(t.Description, t.Method+" "+t.Path, t.Method+" "+pinned, 1)
	}
	t.Path = pinned
}

// annotations follow what HTTP promises of a write's method. Nothing is promised of POST, so it may destroy.
func annotations(method string, reads bool) tool.Annotations {
	repeatable := reads || method == http.MethodPut || method == http.MethodDelete
	return tool.Annotations{ReadOnly: reads, Destructive: !reads, Idempotent: repeatable, OpenWorld: true}
}
