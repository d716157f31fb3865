package runtime_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

var _ = DescribeTable("search over a real spec", func(spec, tasks string, least float64) {
	corpus := os.Getenv("SKRUN_SPEC_CORPUS")
	if corpus == "" {
		Skip("SKRUN_SPEC_CORPUS does not name a folder that holds " + spec)
	}
	policy, _ := dsl.Parse(filepath.Join(corpus, "tools.hcl"), fmt.Appendf(nil, `
		openapi "api" {
			spec       = %q
			server_url = "https://api.example.com"
		}
		profile "all" {
			tools     = ["*"]
			discovery = "search"
		}`, spec), dsl.Options{})
	catalog, diags := runtime.Compile(policy, runtime.Options{})
	Expect(diags.Errs()).To(BeEmpty())
	view, _ := catalog.Profile("all")
	listed, _ := json.Marshal(view.Tools())
	Expect(len(listed)).To(BeNumerically("<", 4000))

	text, err := os.ReadFile(filepath.Join("testdata", "discovery", tasks))
	Expect(err).NotTo(HaveOccurred())
	var ranks []int
	for line := range strings.Lines(string(text)) {
		query, right, isTask := strings.Cut(line, "\t")
		if !isTask {
			continue
		}
		found := searchFor(view, query, 50)
		rank := 1 + slices.IndexFunc(found, func(name string) bool {
			return slices.Contains(strings.Fields(right), view.Tool(name).Operation.ID)
		})
		if ranks = append(ranks, rank); rank == 0 || rank > 5 {
			GinkgoWriter.Printf("rank %d: %s: %v\n", rank, query, found[:min(5, len(found))])
		}
	}
	within := func(n int) int {
		return len(slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool { return rank == 0 || rank > n }))
	}
	GinkgoWriter.Printf("%s: of %d tasks, %d first, %d in the top five, %d in the top ten; %d tools listed in %d bytes\n",
		tasks, len(ranks), within(1), within(5), within(10), len(view.Reachable()), len(listed))
	Expect(float64(within(5)) / float64(len(ranks))).To(BeNumerically(">=", least))
},
	Entry("GitHub, tuned on", "github.json", "github-tuning.tsv", 0.9),
	Entry("GitHub, also tuned on", "github.json", "github-tuning-2.tsv", 0.76),
	Entry("Stripe, tuned on", "stripe.yaml", "stripe-tuning.tsv", 0.72),
	Entry("GitHub, unseen", "github.json", "github-unseen.tsv", 0.9),
	Entry("Stripe, unseen", "stripe.yaml", "stripe-unseen.tsv", 0.9),
	Entry("Discord, unseen", "discord.json", "discord-unseen.tsv", 0.7),
	Entry("Asana, unseen", "asana.yaml", "asana-unseen.tsv", 0.7),
)
