package web

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/rules"
)

// compileKnown makes the pipeline check the reader's URL, if the block says that it must be known, and says so in
// the schema.
func (r *reader) compileKnown(policy *dsl.Policy) hcl.Diagnostics {
	about := dsl.ValueRules{Known: r.block.Known, Otherwise: r.block.Otherwise}
	if about.Known == "" {
		if about.Asks() {
			return hcl.Diagnostics{dsl.Errorf(r.block.At("otherwise"), "Missing attribute",
				"A reader's otherwise is about a URL that is not known, so it needs known. "+
					"A host outside allowed_hosts is always refused.")}
		}
		return nil
	}
	r.tool.Values = []*extension.RuledValue{{
		ValueRules: about, Label: "url", Name: "url", IsURL: true, Sources: []dsl.Source{r.block.Source},
	}}
	schema := jsontree.Read(r.tool.InputSchema)
	properties := schema.Get("properties")
	url := properties.Get("url")
	url.Set("description", jsontree.Text(url.Get("description").Text+" "+rules.Advice(policy, about)))
	r.tool.InputSchema = schema.With("properties", properties.With("url", url)).JSON()
	return nil
}
