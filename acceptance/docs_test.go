package acceptance_test

import (
	"cmp"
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
	return append(pages, "README.md", "CHANGELOG.md")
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

// anchorsOf lists the fragments that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range captured(`(?m)^#+ (.*)`, checkout.read(page)) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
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
			for _, link := range captured(`\]\(([^):]+)\)`,
				regexp.MustCompile("(?s)`[^`]+`").ReplaceAllString(checkout.read(page), "")) {
				file, anchor, _ := strings.Cut(link, "#")
				target := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
				Expect(os.Stat(checkout.path(target))).Error().NotTo(HaveOccurred())
				if anchor != "" {
					Expect(anchorsOf(target)).To(ContainElement(anchor), link)
				}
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

	It("has a README whose failing test and diff are what skrun prints", func() {
		sources, reports := fencedBlocks("README.md", "hcl"), fencedBlocks("README.md", "text")
		p := newExample()
		p.write("tools.hcl", sources[0])
		p.write("tools.test.hcl", sources[1])
		p.exits(0, "test")
		p.commit()

		p.edit("tools.hcl", "www.example.com", "*.example.com")
		Expect(p.exits(1, "test").Stdout).To(ContainSubstring(reports[0]))
		p.edit(lightsSpec, `"post": {`, fencedBlocks("docs/review.md", "json")[0]+`"post": {`)
		Expect(p.exits(3, "diff", "--base", "HEAD").Stdout).To(Equal(reports[1]))
	})

	It("names each internal package in the architecture", func() {
		for _, parent := range []string{"runtime/internal", "cmd/skrun/internal"} {
			_, table, _ := strings.Cut(checkout.read("docs/architecture.md"), "| In `"+parent+"` |")
			table, _, _ = strings.Cut(table, "\n\n")
			named := captured("`(\\w+)`", strings.Join(captured(`(?m)^\| ([^|]*)\|`, table), ""))
			entries, err := os.ReadDir(checkout.path(parent))
			Expect(err).NotTo(HaveOccurred())
			var packages []string
			for _, entry := range entries {
				packages = append(packages, entry.Name())
			}
			Expect(named).To(ConsistOf(packages))
		}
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
		Entry(nil, "`mcp`", reflect.TypeFor[dsl.MCP]()),
		Entry(nil, "`known`", reflect.TypeFor[dsl.Known]()),
		Entry(nil, "`lookup`", reflect.TypeFor[dsl.Lookup]()),
		Entry(nil, "`remember`", reflect.TypeFor[dsl.Remember]()),
		Entry(nil, "`budget`", reflect.TypeFor[dsl.Budget]()),
		Entry(nil, "`function`", reflect.TypeFor[dsl.Function]()),
		Entry(nil, "`issuer`", reflect.TypeFor[dsl.Issuer]()),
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
