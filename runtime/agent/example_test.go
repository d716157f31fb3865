package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/agent"
)

func Example() {
	ctx, network := context.Background(), fixtures.NewNetwork()
	defer network.Close()
	network.Host("www.example.com").Route("/pricing", fixtures.HTML("<p>Pro: $20</p>"))
	network.Host("model.example.com").Route("POST /v1/chat/completions", fixtures.NewChat(
		fixtures.CallTool("web-read_page", `{"url": "https://www.example.com/pricing"}`),
		fixtures.Say("Pro costs $20."),
	))
	catalog, policy, diags := runtime.Load("../../tools.hcl", dsl.Options{},
		runtime.Options{Network: network, RootCAs: fixtures.RootCAs()})
	if err := policy.Err(diags); err != nil {
		log.Panic(err)
	}

	model, err := agent.New(catalog, agent.Options{BaseURL: "https://model.example.com/v1", Model: "small",
		Network: network, RootCAs: fixtures.RootCAs()})
	if err != nil {
		log.Panic(err)
	}
	defer model.Close()
	answer, err := model.Ask(ctx, "What does Pro cost?")
	fmt.Println(answer.Text, answer.Sources[0].URL, err)
	// Output: Pro costs $20. https://www.example.com/pricing <nil>
}
