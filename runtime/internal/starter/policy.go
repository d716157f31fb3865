package starter

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/skrun/skrun/dsl"
)

// A file gathers lines of HCL. It stands in for text/template, whose use of reflection would make the
// linker keep every exported method of the program.
type file struct{ strings.Builder }

func (f *file) line(format string, args ...any) { fmt.Fprintf(f, format+"\n", args...) }

func (f *file) formatted() []byte { return hclwrite.Format([]byte(f.String())) }

// quote writes a string on one line, so that nothing in it is HCL.
func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

const policyHeader = `# What the agent may reach. Try: skrun list, skrun test, skrun explain.
# Then run "skrun lock" and commit tools.lock, so that each later change is reviewed.`

const readerBlock = `
web_reader "web" { # the tool web-read_page
  # Say what is there: the model picks tools by this.
  description = "Read a page of our sites."

  # An entry is a host, "*.example.com" for its subdomains, or a URL for the paths below it.
  allowed_hosts = %s
}`

const howToWiden = `
  # These were picked by their names, as few and harmless: read them. To offer more, add an operation's id,
  # "tag:NAME" or "GET /path/*", and see with "skrun diff" what that allows. Models do best with few tools.
  include = [`

const onlyReads = `
  # Only GET and HEAD become tools. Remove read_only to offer writes, each with a person's approval.
  read_only = true
  approval = "writes"`

const alwaysAsks = `
  # The spec has no reads that are plainly harmless, so a person must approve each request.
  approval = "all"`

func (a *api) write(f *file) {
	f.line("\nopenapi \"api\" { # the tools api-<operationId>")
	f.line("spec = %s", quote(a.spec))
	if a.specURL != "" {
		f.line(`spec_url = %s # "skrun vendor" downloads it again`, quote(a.specURL))
	}
	f.line("\n# A spec alone grants nothing: requests go only to this URL and below it.")
	if a.serverNote != "" {
		f.line("# %s", a.serverNote)
	}
	f.line("server_url = %s", quote(a.server))
	a.writeSelection(f)
	for _, auth := range a.auth {
		f.line("\n# A secret is read only when a request needs it, and never shown to the model.")
		f.line("auth %s {\n%s\n}", quote(auth.kind), strings.Join(auth.attributes, "\n"))
	}
	f.line("}")
}

func (a *api) writeSelection(f *file) {
	f.line(howToWiden)
	for _, op := range a.selected {
		f.line("%s, # %s", quote(op.ID), dsl.OneLine(op.Method+" "+op.Path))
	}
	f.line("]")
	if a.harmless {
		f.line(onlyReads)
	} else {
		f.line(alwaysAsks)
	}
}
