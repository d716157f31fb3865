package acceptance_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/tool"
)

func manualPages() []string {
	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	for i, page := range pages {
		pages[i] = "docs/" + filepath.Base(page)
	}
	return append(pages, "README.md")
}

// captured returns the first group of each match.
func captured(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func fencedBlocks(page, language string) []string {
	return captured("(?ms)^```"+language+"\n(.*?)^```", checkout.read(page))
}

// runCommands runs the skrun commands in a page's shell blocks, which must send nothing.
func runCommands(p *project, block string) (ran int) {
	GinkgoHelper()
	for _, line := range captured(`(?m)^skrun ([^#\n]*)`, block) {
		p.exits(0, strings.Fields(line)...)
		ran++
	}
	return ran
}

// documented lists the attributes in the tables directly under a heading of the policy reference.
func documented(heading string) (names []string) {
	_, section, _ := strings.Cut(checkout.read("docs/policy.md"), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, cell := range captured(`(?m)^\| ([^|]*)\|`, section) {
		names = append(names, captured("`(\\w+)`", cell)...)
	}
	return names
}

// attributesOf lists a block's attributes, but for those that every tool block has.
func attributesOf(block reflect.Type) (names []string) {
	for field := range block.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("hcl"), ","); name != "" {
			names = append(names, name)
		} else if field.Anonymous && field.Type != reflect.TypeFor[dsl.Block]() {
			names = append(names, attributesOf(field.Type)...)
		}
	}
	return names
}

var _ = Describe("the manual", func() {
	for _, page := range manualPages() {
		It("has HCL that loads, and links that lead somewhere, in "+page, func() {
			for _, source := range fencedBlocks(page, "hcl") {
				p := newExample()
				p.write("example.hcl", source)
				p.exits(0, "fmt", "--check", "example.hcl")
				specs := captured(`(?m)^ *spec *= "(.*)"`, source)
				switch {
				case regexp.MustCompile(`(?m)^(test|fixture) "`).MatchString(source):
					p.write("example.test.hcl", source)
					p.exits(0, "test")
				case slices.ContainsFunc(specs, func(spec string) bool { return spec != "specs/lights.json" }):
					_, diags := dsl.Load(p.path("example.hcl"), dsl.Options{})
					Expect(diags).To(BeEmpty(), source)
				default:
					p.exits(0, "validate", "-c", "example.hcl")
				}
			}
			for _, target := range captured(`\]\(([^)#:]+)(?:#[^)]*)?\)`,
				regexp.MustCompile("(?s)`[^`]+`").ReplaceAllString(checkout.read(page), "")) {
				Expect(os.Stat(checkout.path(filepath.Join(filepath.Dir(page), target)))).Error().NotTo(HaveOccurred())
			}
			Expect(page == "README.md" || strings.Contains(checkout.read("README.md"), "("+page+")")).
				To(BeTrue(), "the README does not list it")
		})
	}

	It("has a README whose commands work on its policy", func() {
		p := newExample()
		p.write("tools.hcl", fencedBlocks("README.md", "hcl")[0])
		Expect(runCommands(p, strings.Join(fencedBlocks("README.md", "sh"), ""))).To(Equal(4))
	})

	It("gets a newcomer started", func() {
		p, ran := newProject(map[string]string{"specs/lights.json": checkout.read("specs/lights.json")}), 0
		for _, block := range captured("(?ms)^```((?:sh|hcl)\n.*?)^```", checkout.read("docs/getting-started.md")) {
			if addition, ok := strings.CutPrefix(block, "hcl\n"); ok {
				p.write("tools.hcl", p.read("tools.hcl")+addition)
			} else {
				ran += runCommands(p, block)
			}
		}
		Expect(ran).To(BeNumerically(">", 5))
	})

	DescribeTable("lists exactly the attributes that the code reads",
		func(heading string, block reflect.Type) {
			Expect(documented(heading)).To(ConsistOf(attributesOf(block)))
		},
		Entry(nil, "Every tool block", reflect.TypeFor[dsl.Block]()),
		Entry(nil, "`auth`", reflect.TypeFor[dsl.Auth]()),
		Entry(nil, "`web_reader`", reflect.TypeFor[dsl.WebReader]()),
		Entry(nil, "`openapi`", reflect.TypeFor[dsl.OpenAPI]()),
		Entry(nil, "`operation`", reflect.TypeFor[dsl.Operation]()),
		Entry(nil, "`parameter`", reflect.TypeFor[dsl.Parameter]()),
		Entry(nil, "`known`", reflect.TypeFor[dsl.Known]()),
		Entry(nil, "`lookup`", reflect.TypeFor[dsl.Lookup]()),
		Entry(nil, "`remember`", reflect.TypeFor[dsl.Remember]()),
		Entry(nil, "`budget`", reflect.TypeFor[dsl.Budget]()),
		Entry(nil, "`function`", reflect.TypeFor[dsl.Function]()),
		Entry(nil, "`profile`", reflect.TypeFor[dsl.Profile]()),
	)

	It("lists exactly the error codes", func() {
		var codes []tool.Code
		for _, code := range captured("(?m)^\\| `([A-Z_]+)` ", checkout.read("docs/results.md")) {
			codes = append(codes, tool.Code(code))
		}
		Expect(codes).To(ConsistOf(tool.Codes()))
	})
})
