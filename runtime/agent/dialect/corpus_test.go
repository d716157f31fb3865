package dialect_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/agent/dialect"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

type declared struct {
	Name, Description    string
	Parameters           json.RawMessage
	InputSchema          json.RawMessage `json:"input_schema"`
	ParametersJSONSchema json.RawMessage
}

func (d declared) schema() []byte {
	return slices.Concat(d.Parameters, d.InputSchema, d.ParametersJSONSchema)
}

func readList(provider string, list []byte) (tools []declared) {
	GinkgoHelper()
	var entries []struct {
		declared
		Function             declared
		FunctionDeclarations []declared
	}
	Expect(json.Unmarshal(list, &entries)).To(Succeed())
	for _, entry := range entries {
		tools = append(tools, map[string][]declared{
			"openai": {entry.Function}, "anthropic": {entry.declared}, "gemini": entry.FunctionDeclarations,
		}[provider]...)
	}
	return tools
}

var (
	toolName       = regexp.MustCompile(`^[a-zA-Z_][\w-]{0,63}$`)
	argumentName   = regexp.MustCompile(`^[\w.-]{1,64}$`)
	geminiKeywords = strings.Fields("type format title description enum items prefixItems minItems maxItems minimum " +
		"maximum anyOf properties additionalProperties required")
)

// objections applies a provider's rules to a finished declaration, sharing no code with the dialects.
func objections(provider string, d declared) (found []string) {
	object := func(ok bool, format string, args ...any) {
		if !ok {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	var root map[string]any
	object(json.Unmarshal(d.schema(), &root) == nil && root["type"] == "object" && root["properties"] != nil,
		"the root is no object")
	object(root["anyOf"] == nil && root["oneOf"] == nil && root["allOf"] == nil && root["not"] == nil,
		"a union at the root")
	object(toolName.MatchString(d.Name), "the name")
	object(provider != "openai" || utf8.RuneCountInString(d.Description) <= 1024, "the description's length")
	err := check.New(d.schema()).Err()
	object(err == nil, "not JSON Schema: %v", err)
	if provider == "anthropic" {
		for name := range root["properties"].(map[string]any) {
			object(argumentName.MatchString(name), "the argument %q", name)
		}
		return found
	}
	var walk func(value any, depth int)
	walk = func(value any, depth int) {
		schema, _ := value.(map[string]any)
		properties, _ := schema["properties"].(map[string]any)
		object(!strings.Contains(fmt.Sprint(schema["type"]), "array") || schema["items"] != nil, "an array without items")
		object(provider != "gemini" || depth <= 32, "the depth")
		for keyword, inner := range schema {
			object(provider != "gemini" || slices.Contains(geminiKeywords, keyword), "the keyword %s", keyword)
			list, _ := inner.([]any)
			named, _ := inner.(map[string]any)
			switch keyword {
			case "items", "additionalProperties", "not":
				walk(inner, depth+1)
			case "properties", "$defs", "patternProperties":
				for _, member := range named {
					walk(member, depth+2)
				}
			case "anyOf", "oneOf", "allOf", "prefixItems":
				for _, member := range list {
					walk(member, depth+2)
				}
			case "required", "enum":
				for _, member := range list {
					text, isText := member.(string)
					_, isNumber := member.(float64)
					object(provider != "gemini" || keyword == "enum" && (isText || isNumber) || properties[text] != nil, "%v in %s",
						member, keyword)
				}
			}
		}
	}
	walk(root, 1)
	return found
}

var _ = It("writes every tool of the corpus as each provider accepts it, or names the tool", func() {
	corpus := os.Getenv("SKRUN_SPEC_CORPUS")
	if corpus == "" {
		Skip("SKRUN_SPEC_CORPUS does not name a folder of specs with a manifest.tsv")
	}
	manifest, err := os.ReadFile(filepath.Join(corpus, "manifest.tsv"))
	Expect(err).NotTo(HaveOccurred())
	var unnamed []string
	specs, tools, named := 0, 0, map[string]int{}
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		spec, _, _ := strings.Cut(row, "\t")
		source := fmt.Appendf(nil, "openapi \"api\" {\nspec = %q\nserver_url = \"https://api.example.com\"\n}", spec)
		policy, _ := dsl.Parse(filepath.Join(corpus, "tools.hcl"), source, dsl.Options{})
		catalog, diags := runtime.Compile(policy, runtime.Options{})
		if catalog == nil {
			GinkgoWriter.Printf("%s has no tools: %v\n", spec, diags)
			continue
		}
		specs, tools = specs+1, tools+len(catalog.Tools())
		for _, provider := range dialect.Names() {
			d, _ := dialect.Named(provider)
			for _, t := range catalog.Tools() {
				list, warnings := d.Tools([]*tool.Tool{t})
				if len(warnings) > 0 {
					named[provider]++
					GinkgoWriter.Printf("named: %s: %v\n", spec, warnings)
				}
				excused := slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, " needs ") })
				if found := objections(provider, readList(provider, list)[0]); len(found) > 0 && !excused {
					unnamed = append(unnamed, fmt.Sprint(spec, " ", provider, " ", t.Name, found))
				}
			}
		}
	}
	GinkgoWriter.Printf("%d tools of %d specs; named in a warning: %v\n", tools, specs, named)
	Expect(tools).To(BeNumerically(">", 0))
	Expect(unnamed).To(BeEmpty())
})
