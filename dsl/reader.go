package dsl

import "time"

// WebReader is a web_reader block.
type WebReader struct {
	Block
	Robots bool   `hcl:"robots"`
	Format string `hcl:"format" choices:"markdown,text"`
	// PDF has a PDF returned as its text, whatever ContentTypes says.
	PDF bool `hcl:"pdf"`
	// ContentTypes lists the media types that may be read. Nil means the reader's defaults.
	ContentTypes     []string `hcl:"content_types"`
	Selector         string   `hcl:"selector"`
	ExcludeSelectors []string `hcl:"exclude_selectors"`
	// Known and Otherwise are the rules about the URL, as in ValueRules.
	Known     string `hcl:"known,nonempty"`
	Otherwise string `hcl:"otherwise" choices:"refuse,approval"`
}

// NewWebReader returns a web_reader block with the defaults.
func NewWebReader(name string) *WebReader {
	limits := Limits{Timeout: 10 * time.Second, MaxBytes: defaultMaxBytes, MaxChars: 8000, MaxRedirects: 3}
	return &WebReader{Block: Block{Name: name, Limits: limits}, Robots: true, Format: "markdown"}
}

func (r *WebReader) setDefaults() { *r = *NewWebReader("") }
