package rules

import (
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/known"
)

// Advice is what an argument's description says of its rules, which its schema cannot state. It names no
// member and no bound. A kind marks it as skrun's own wording.
func Advice(policy *dsl.Policy, rules dsl.ValueRules) string {
	var sentences []string
	for _, block := range policy.Known {
		if block.Name == rules.Known {
			sentences = append(sentences, "It is checked against the known "+block.Name+".", known.Advice(block))
		}
	}
	if rules.LinkHosts != nil {
		sentences = append(sentences, linkAdvice(rules.LinkHosts))
	}
	if rules.Budget != "" {
		sentences = append(sentences, "It is taken from the budget "+quoted(rules.Budget)+".")
	}
	switch {
	case rules.Asks():
		sentences = append(sentences, "A value outside the policy's rules needs a person's approval.")
	case rules.Limits():
		sentences = append(sentences, "A value outside the policy's rules is refused.")
	}
	return strings.Join(sentences, " ")
}
