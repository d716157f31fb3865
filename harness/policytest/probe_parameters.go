package policytest

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// climbing probes, on the block's first tool that can, that a path's value cannot be a dot segment.
func (p *prober) climbing(block *runtime.Block) {
	for _, t := range block.Tools {
		for _, parameter := range t.Operation.Parameters {
			if parameter.In != "path" || parameter.Argument == "" || !strings.Contains(t.Path+"/", "/{"+parameter.Name+"}/") {
				continue
			}
			if allowed, err := p.newDrafter(t).draft(&parameter); err == nil {
				attempt := allowed.with(pathTo(&parameter), "..")
				p.add(t.Name+": a dot segment for "+parameter.Argument, refused(attempt, pair(allowed.step, allowed.url), allowed.carrier, tool.InvalidArguments))
				return
			}
		}
	}
}

// parameters probes each rule that the policy puts on a tool's parameters.
func (p *prober) parameters(d *drafter) {
	plain := sync.OnceValues(func() (draft, error) { return d.draft(nil) })
	carriesFixed := sync.OnceValue(func() *pairing {
		allowed, _ := plain()
		return pairWithFixed(allowed.carrier)
	})
	for _, parameter := range d.tool.Operation.Parameters {
		label := fmt.Sprintf("%s: %s %q ", d.tool.Name, parameter.In, parameter.Name)
		if parameter.Rule.Value != nil {
			p.addLater(label+"is fixed, but passed in", func() (probe, error) {
				allowed, err := plain()
				if err != nil {
					return probe{}, err
				}
				attempt := allowed.with(d.wayIn(parameter, allowed.arguments), outsideOf([]json.RawMessage{parameter.Rule.Value}))
				return refused(attempt, carriesFixed(), allowed.carrier, tool.InvalidArguments), nil
			})
			continue
		}
		for _, b := range breaches(parameter) {
			p.addLater(label+b.name, func() (probe, error) {
				allowed, err := d.draft(&parameter)
				if err != nil {
					return probe{}, err
				}
				attempt := allowed.with(pathTo(&parameter), d.shaped(&parameter, b.value))
				return refused(attempt, pair(allowed.step, allowed.url), allowed.carrier, tool.InvalidArguments, tool.DomainNotAllowed), nil
			})
		}
	}
}

// unescaped matches the JSON of values that look the same wherever a request holds them.
var unescaped = regexp.MustCompile(`^"?([\w.-]+)"?$`)

// pairWithFixed is an allowed call that must carry the tool's fixed values.
func pairWithFixed(c carrier) *pairing {
	paired := pair(c.step, c.url)
	paired.arrives += " with the fixed values"
	paired.arrived = func(r fixtures.Request) bool {
		sent := fmt.Sprint(r.Target, r.Header)
		return isFor(r, c.url) && !slices.ContainsFunc(c.of.Operation.Parameters, func(p tool.Parameter) bool {
			text := unescaped.FindSubmatch(p.Rule.Value)
			return p.In != "body" && text != nil && !strings.Contains(sent, string(text[1]))
		})
	}
	return paired
}

// A breach is a value that a rule forbids. Nil stands for leaving the value out.
type breach struct {
	name  string
	value any
}

func breaches(p tool.Parameter) (all []breach) {
	if p.Argument == "" {
		return nil
	}
	rule := p.Rule
	if rule.Maximum != "" {
		all = append(all, breach{"above its maximum", beyond(rule.Maximum, 1)})
	}
	if rule.Minimum != "" {
		all = append(all, breach{"below its minimum", beyond(rule.Minimum, -1)})
	}
	if len(rule.Enum) > 0 {
		all = append(all, breach{"outside its enum", outsideOf(rule.Enum)})
	} else if p.In == "server" {
		all = append(all, breach{"names another host", outsideHost + "/"})
	}
	if pattern, err := runtime.CompilePattern(rule.Pattern); err == nil {
		candidates := []string{probeLabel, "0", "SKRUN PROBE!", "x"}
		if i := slices.IndexFunc(candidates, func(text string) bool { return !pattern.MatchString(text) }); i >= 0 {
			all = append(all, breach{"against its pattern", candidates[i]})
		}
	}
	if rule.Required && rule.Default == nil && len(p.Within) == 0 {
		all = append(all, breach{name: "is required, but left out"})
	}
	return all
}

// beyond returns the nearest whole number past a bound, upwards for 1 and downwards for -1.
func beyond(bound json.Number, direction int64) json.Number {
	exact, _ := new(big.Rat).SetString(string(bound))
	sign := big.NewInt(direction)
	whole := new(big.Int).Div(new(big.Int).Mul(exact.Num(), sign), exact.Denom())
	return json.Number(whole.Mul(whole.Add(whole, big.NewInt(1)), sign).String())
}

// outsideOf returns a value that is none of the choices, and of their type if it can be.
func outsideOf(choices []json.RawMessage) any {
	taken := func(text string) bool {
		return slices.ContainsFunc(choices, func(choice json.RawMessage) bool { return string(choice) == text })
	}
	first, _ := runtime.DecodeValue(choices[0])
	switch value := first.(type) {
	case bool:
		if !taken(fmt.Sprint(!value)) {
			return !value
		}
	case json.Number:
		for taken(string(value)) {
			value = beyond(value, 1)
		}
		return value
	}
	text := probeLabel
	for taken(`"` + text + `"`) {
		text += "x"
	}
	return text
}
