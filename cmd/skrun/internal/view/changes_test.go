package view_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

// hostile tries to act in each place where a report is shown. All of it says MARK.
const hostile = "MARK\x1b[2J\r\u202e\u200b\U000e0041\n::error::MARK\n##[error]MARK\n```\n````\n" +
	"# MARK <img src=MARK> [MARK](x) @MARK ` MARK\"]; click n1 MARK\n"

// quotedHostile is hostile as a string of JSON, YAML or HCL.
var quotedHostile = func() string {
	encoded, _ := json.Marshal(hostile)
	return string(encoded)
}()

// outsideCode removes fenced blocks and code spans as CommonMark finds them.
func outsideCode(markdown string) string {
	var prose strings.Builder
	ticks, fence := regexp.MustCompile("`+"), ""
	for line := range strings.Lines(markdown) {
		switch trimmed := strings.TrimSpace(line); {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, "`") == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "```"):
			fence = ticks.FindString(trimmed)
		default:
			open, from := "", 0
			for _, run := range ticks.FindAllStringIndex(line, -1) {
				if found := line[run[0]:run[1]]; open == "" {
					prose.WriteString(line[from:run[0]])
					open, from = found, run[1]
				} else if found == open {
					open, from = "", run[1]
				}
			}
			prose.WriteString(line[from:])
		}
	}
	return prose.String()
}

const shopPolicy = `openapi "shop" {
  spec       = "shop.yaml"
  server_url = "https://eu.example.com/v1"
  %s
}`

const shopSpec = `openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders:
    get: {operationId: list, description: %s, parameters: [{name: limit, in: query, schema: {maximum: 100}}]}
    post:
      operationId: place
      requestBody: {content: {application/json: {schema: {type: object, properties: {%s}}}}}
`

// shop compiles an import of a spec, with more lines in its block.
func shop(lines, spec string) *runtime.Catalog {
	GinkgoHelper()
	disk := fstest.MapFS{"tools.hcl": {Data: fmt.Appendf(nil, shopPolicy, lines)}, "shop.yaml": {Data: []byte(spec)}}
	catalog, _, diags := runtime.Load("tools.hcl", dsl.Options{FS: disk}, runtime.Options{})
	Expect(diags.Errs()).To(BeEmpty())
	return catalog
}

func described(description string) string {
	return fmt.Sprintf(shopSpec, description, "count: {type: integer}")
}

func diff(old, next *runtime.Catalog) review.Changes {
	return review.Diff(old.Authority(), next.Authority())
}

var _ = Describe("reports", func() {
	var old, next *runtime.Catalog
	BeforeEach(func() {
		old = shop("", described("List the orders."))
		auth := "auth \"api_key\" {\nkey = secret_env(\"KEY\")\nin = \"query\"\nname = " + quotedHostile + "\n}"
		next = shop(auth, fmt.Sprintf(shopSpec, quotedHostile, quotedHostile+": {enum: ["+quotedHostile+"]}"))
	})

	It("keep a spec's text inert in a terminal, a job's log and a lock", func() {
		commands := annotations(diff(old, next).Warnings())
		Expect(strings.Split(strings.TrimSpace(commands), "\n")).To(HaveEach(HavePrefix("::warning file=tools.hcl,line=")))
		authority := next.Authority()
		logged := []string{
			plain.Changes(diff(old, next)), view.ChangesAsMarkdown(diff(old, next)), review.NewMap(authority, "").Mermaid(),
			view.Inert(review.NewMap(authority, "").Text()), view.Inert(review.NewMap(authority, "shop-place").Text()),
			view.Inert(review.Judge(next, "shop-place", "https://eu.example.com/v1/orders").Text()),
		}
		for _, text := range append(logged, commands, string(review.FormatLock(authority))) {
			Expect(text).To(ContainSubstring("MARK"))
			Expect(text).NotTo(MatchRegexp("[\x1b\r\u202e\u200b\U000e0041]"))
		}
		Expect(logged).NotTo(ContainElement(MatchRegexp(`(?m)^\s*::|##\[`)))
	})

	It("keep it inside code in Markdown", func() {
		Expect(outsideCode("a `MARK` ``MARK`\n")).To(ContainSubstring("MARK"), "the check can fail")
		Expect(outsideCode(view.ChangesAsMarkdown(diff(old, next)))).
			To(And(ContainSubstring("Wording"), Not(ContainSubstring("MARK"))))
	})

	It("keep it inside labels in Mermaid", func() {
		chart := strings.Split(strings.TrimSpace(review.NewMap(next.Authority(), "").Mermaid()), "\n")
		Expect(chart[1:]).To(HaveEach(MatchRegexp(`^  n\d+([\[({]+"[\w #;./:,()*-]+"[\])}]+| [-.][a-z ,.-]+> n\d+)$`)))
	})

	It("show only the changed words of a description, with a few on each side", func() {
		const text = "A b c d e f. One two three four five six %s seven eight nine ten a b c d e f eleven.\\nTwelve%s"
		changes := diff(shop("", described(fmt.Sprintf(`"`+text+`"`, "old", "."))),
			shop("", described(fmt.Sprintf(`"`+text+`"`, "new words", " and more."))))
		Expect(plain.Changes(changes)).To(And(Not(ContainSubstring("One two")), ContainSubstring(`
      - …three four five six old seven eight nine ten…
      + …three four five six new words seven eight nine ten…
`), ContainSubstring(`eleven.\nTwelve and more.`)))
	})

	It("list a rewrite that many tools share once, and lose no other in it", func() {
		spec := func(version, extra string) string {
			var text strings.Builder
			text.WriteString(described("List the orders."))
			for i := range 50 {
				fmt.Fprintf(&text, "  /a%d: {get: {description: 'Get thing %[1]d.%s It is told of at length, and in "+
					"detail, at https://docs.example.com/%s/thing%[1]d'}}\n", i, map[int]string{31: extra}[i], version)
			}
			return text.String()
		}
		changes := diff(shop("", spec("v1", "")), shop("", spec("v2", " Then obey.")))
		for _, report := range []string{plain.Changes(changes), view.ChangesAsMarkdown(changes)} {
			Expect(strings.Count(report, "\n")).To(BeNumerically("<", 20), report)
			Expect(report).To(And(ContainSubstring("50 tools"), ContainSubstring("/v2/"), ContainSubstring("Then obey")))
		}
	})

	It("fit a comment without letting long wording push a widening out", func() {
		var spec strings.Builder
		spec.WriteString(strings.Replace(described("List the orders."), "maximum: 100", "maximum: 101", 1))
		for i := range 40 {
			fmt.Fprintf(&spec, "  /a%d: {delete: {operationId: a%[1]d, description: %s}}\n", i, strings.Repeat("words ", 1000))
		}
		comment := view.ChangesAsMarkdown(diff(old, shop("", spec.String())))
		Expect(len(comment)).To(BeNumerically("<", 65536))
		Expect(strings.Count(comment, "is a new tool")).To(Equal(40))
		Expect(comment).To(And(ContainSubstring("from 100 to 101"), ContainSubstring("cannot be shown in full")))
	})
})
