package openapi

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
)

var (
	responseHeaderKey = authority.NewSet(authority.BlockSection, "response_header", authority.Grants(authority.RiskLimit,
		"now shows the model the response header %s", "no longer shows the model the response header %s"))
	// specURLKey decides who writes the next spec, so any new value is wider.
	specURLKey = authority.NewSetting[string](authority.BlockSection, "spec_url", authority.Judged(authority.RiskLimit,
		func(_, is string) authority.Effect { return authority.NarrowerIf(is == "") }))
)

// withoutSecrets puts a digest in place of a URL's query, which may hold a key. No password is sent, or shown.
func withoutSecrets(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
	}
	u.User = nil
	if u.RawQuery != "" {
		u.RawQuery = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(u.RawQuery)))
	}
	return u.String()
}

func (im *imported) Describe(w *authority.Writer) {
	im.describeDecodedRoutes(w)
	if im.block.PDF {
		authority.PDF.Write(w, true, im.block.At("pdf"))
	}
	authority.Overlays.Write(w, overlayNames(im.block), im.block.At("overlay"))
	specURLKey.Write(w, withoutSecrets(im.block.SpecURL), im.block.At("spec_url"))
	for _, name := range im.block.ResponseHeaders {
		responseHeaderKey.Write(w, im.block.At("response_headers"), http.CanonicalHeaderKey(name))
	}
}

func (im *imported) DescribeTool(t *extension.Tool, w *authority.Writer) {
	im.describeRequest(t, w)
	im.describeArguments(t, w)
	describeFilter(t, w)
}

func describeFilter(t *extension.Tool, w *authority.Writer) {
	authority.Filter.Write(w, strings.TrimSpace(t.Operation.ResponseFilter), t.At("response_filter"))
}

func (im *imported) describeRequest(t *extension.Tool, w *authority.Writer) {
	op, inSpec := t.Operation, im.block.At("spec")
	request := func(path string) string {
		return strings.TrimSuffix(op.Method+" "+im.servers[op.Servers[0]]+path+"?"+op.Query, "?")
	}
	authority.Request.Write(w, request(op.Path), inSpec)
	if t.Path != op.Path {
		authority.PinnedRequest.Write(w, request(t.Path), t.Home())
	}
	plan := im.operations[t.Name].plan
	if plan.BodyRequired() {
		authority.BodyRequired.Write(w, true, inSpec)
	}
	for field, spelling := range plan.Encodings() {
		authority.Encodings.Write(w, field, spelling, inSpec)
	}
	for _, server := range op.Servers {
		authority.Servers.Write(w, t.At("server_url"), im.servers[server])
	}
	authority.ShadowedOperations.Write(w, inSpec, op.Shadowed...)
	if op.StrictPath {
		authority.StrictPath.Write(w, true, t.Home())
	}
	if len(op.MediaTypes) > 0 {
		authority.MediaType.Write(w, op.MediaTypes[0], inSpec)
		authority.OtherMediaTypes.Write(w, inSpec, op.MediaTypes[1:]...)
	}
	if op.Accept != "" && op.Accept != "application/json" {
		authority.Accept.Write(w, strings.Join(slices.Sorted(strings.SplitSeq(op.Accept, ", ")), ", "), inSpec)
	}
}

func (im *imported) describeArguments(t *extension.Tool, w *authority.Writer) {
	op := t.Operation
	rules := slices.Concat(im.operations[t.Name].own.Parameters, im.block.Parameters)
	for i := range op.Parameters {
		p, at := &op.Parameters[i], t.At("arguments")
		isAboutIt := func(rule *dsl.Parameter) bool { return rule.In == p.In && strings.EqualFold(rule.WireName, p.Name) }
		if j := slices.IndexFunc(rules, isAboutIt); j >= 0 {
			at = rules[j].Range
		}
		authority.WriteParameter(w, p, at)
	}
	if op.Reserved != nil {
		authority.ReservedKeys.Write(w, op.Reserved, t.Home())
	}
	for path, schema := range op.Groups() {
		authority.Groups.Write(w, strings.TrimSuffix("body "+path, " "), authority.Schema(schema), t.Home())
	}
	for mediaType, schema := range op.Payloads() {
		authority.Payloads.Write(w, mediaType, authority.Schema(schema), t.Home())
	}
}
