package acceptance_test

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const module = "github.com/skrun/skrun/"

// mayImport lists, for each place, the places that its code may import.
var mayImport = func() map[string][]string {
	tools := []string{"runtime/allow", "runtime/tool", "dsl", "runtime/egress"}
	core := slices.Concat(tools, []string{"runtime"})
	policytest := slices.Concat(core, []string{"fixtures"})
	return map[string][]string{
		"runtime/allow": nil, "runtime/tool": nil, "fixtures": nil, "specs": nil,
		"dsl":                {"runtime/allow"},
		"runtime/egress":     {"runtime/allow", "runtime/tool", "dsl"},
		"runtime":            tools,
		"runtime/review":     core,
		"runtime/agent":      core,
		"harness/policytest": policytest,
		"harness":            slices.Concat(policytest, []string{"harness/policytest"}),
		"cmd/skrun": slices.Concat(policytest,
			[]string{"runtime/review", "runtime/agent", "harness/policytest", "specs"}),
	}
}()

// placeOf counts an internal package, or one below a part of the runtime, as its owner.
func placeOf(importPath string) string {
	place, _, _ := strings.Cut(strings.TrimPrefix(importPath, module), "/internal/")
	parts := strings.Split(place, "/")
	return strings.Join(parts[:min(len(parts), 2)], "/")
}

func goList(args ...string) []string {
	GinkgoHelper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	Expect(err).NotTo(HaveOccurred())
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

var _ = Describe("the code", func() {
	It("imports in one direction", func() {
		packages := goList("-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")
		Expect(len(packages)).To(BeNumerically(">=", len(mayImport)))
		for _, line := range packages {
			paths := strings.Fields(line)
			place := placeOf(paths[0])
			if strings.HasPrefix(place, "acceptance") {
				continue
			}
			Expect(mayImport).To(HaveKey(place))
			for _, imported := range paths[1:] {
				if strings.HasPrefix(imported, module) && placeOf(imported) != place {
					Expect(mayImport[place]).To(ContainElement(placeOf(imported)), "%s imports %s", paths[0], imported)
				}
			}
		}
	})

	It("has no public package but these", func() {
		public := slices.DeleteFunc(goList("-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"..."),
			func(path string) bool { return strings.Contains(path, "/internal/") || path == module+"acceptance" })
		for i, path := range public {
			public[i] = strings.TrimPrefix(path, module)
		}
		Expect(public).To(ConsistOf(
			"dsl", "fixtures", "harness", "harness/policytest", "specs", "runtime", "runtime/agent",
			"runtime/agent/dialect", "runtime/allow", "runtime/egress", "runtime/review", "runtime/tool"))
	})

	// One use of text/template, or of reflect's Method, makes the linker keep every exported method: 11 MB.
	It("lets the linker drop the methods that nothing calls", func() {
		program, err := os.ReadFile(binary)
		Expect(err).NotTo(HaveOccurred())
		Expect(bytes.Contains(program, []byte("reflect.Value.Field"))).To(BeTrue(), "the names of functions are there")
		Expect(bytes.Contains(program, []byte("fixtures.(*Server).TLSURL"))).To(BeFalse(), "only tests call it")
	})

	It("keeps test frameworks out of the binary", func() {
		linked := goList("-deps", module+"cmd/skrun")
		Expect(linked).To(ContainElement(module + "runtime"))
		Expect(linked).NotTo(ContainElement(Or(HavePrefix("github.com/onsi/"), Equal("testing"))))
	})
})
