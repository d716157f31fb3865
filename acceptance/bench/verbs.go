package main

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/skrun/skrun/specs"
)

// verbs measures each command from start to exit, on a small spec and on large ones.
func (b *bench) verbs() {
	lights := must(specs.FS.ReadFile("lights.json"))
	type input struct{ name, policy, tool string }
	inputs := []input{{"lights", b.importing("lights", b.write("lights.json", "%s", lights), ""), "api-get_all_lights"}}
	if b.specs != "" {
		inputs = append(inputs,
			input{"GitHub", b.importing("github", filepath.Join(b.specs, "github.json"), ""), "api-meta_root"},
			input{"Stripe", b.importing("stripe", filepath.Join(b.specs, "stripe.yaml"), ""), "api-GetBalance"})
	}
	heading("ms", "`validate`", "`list --json`", "`call --dry-run`", "`lock`", "`lock --check`", "`diff`", "`explain`",
		"`test`")
	for _, in := range inputs {
		fmt.Printf("| %s |", in.name)
		for _, args := range [][]string{
			{"validate"}, {"list", "--json"}, {"call", in.tool, "--dry-run"}, {"lock"}, {"lock", "--check"},
			{"diff", in.policy, in.policy}, {"explain"}, {"test"},
		} {
			took := b.time(func() time.Duration {
				command := b.command(append([]string{b.skrun}, args...)...)
				command.Dir, command.Stdout = filepath.Dir(in.policy), io.Discard
				start := time.Now()
				if err := command.Run(); err != nil {
					check(fmt.Errorf("skrun %s on %s: %w", args[0], in.name, err))
				}
				return time.Since(start)
			})
			fmt.Printf(" %.0f |", took)
		}
		fmt.Println()
	}
}
