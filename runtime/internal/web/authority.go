package web

import (
	"strings"

	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
)

var (
	onlyWording = authority.Judged(authority.RiskText, authority.Always(authority.Wording))

	formatKey = authority.NewSetting[string](authority.BlockSection, "format", onlyWording)
	// selectorKey is only wording, since the model can ask for the full page.
	selectorKey = authority.NewSetting[string](authority.BlockSection, "selector", onlyWording)
	excludedKey = authority.NewSet(authority.BlockSection, "exclude_selector",
		authority.Guards(authority.RiskLimit, "now hides %s from the model", "no longer hides %s from the model"))
	contentTypeKey = authority.NewSet(authority.BlockSection, "content_type",
		authority.Covering(authority.RiskLimit, authority.GlobCovered,
			"can now read %s", "can no longer read all of %s"))
)

func (r *reader) Describe(w *authority.Writer) {
	block := r.block
	authority.Robots.Write(w, block.Robots, block.At("robots"))
	if block.PDF {
		authority.PDF.Write(w, true, block.At("pdf"))
	}
	formatKey.Write(w, block.Format, block.At("format"))
	selectorKey.Write(w, strings.TrimSpace(block.Selector), block.At("selector"))
	for _, selector := range block.ExcludeSelectors {
		excludedKey.Write(w, block.At("exclude_selectors"), strings.TrimSpace(selector))
	}
	types := block.ContentTypes
	if types == nil {
		types = defaultContentTypes()
	}
	for _, mediaType := range types {
		contentTypeKey.Write(w, block.At("content_types"), strings.ToLower(mediaType))
	}
}

// DescribeTool adds nothing, since the block's facts are those of its one tool.
func (*reader) DescribeTool(*extension.Tool, *authority.Writer) {}
