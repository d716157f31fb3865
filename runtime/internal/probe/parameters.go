package probe

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	// madeUpText and madeUpHost are values that no policy has reason to allow.
	madeUpText = "skrun-probe"
	madeUpHost = "outside.test"
	group      = "parameters"
)

// Parameters probes each rule that the policy puts on the parameters of a block's tools, and that a
// path's value cannot be a dot segment. Each tool must have an Operation.
func Parameters(tools []*extension.Tool, try extension.Trial) []tool.Probe {
	probes := dotSegment(tools, try)
	for _, t := range tools {
		probes = append(probes, newDrafter(t.Tool, try).parameters()...)
	}
	return probes
}

// dotSegment probes the first tool that lets the model give a whole segment of its path.
func dotSegment(tools []*extension.Tool, try extension.Trial) []tool.Probe {
	for _, t := range tools {
		for _, p := range t.Operation.Parameters {
			if p.In != "path" || p.Argument == "" || !strings.Contains(t.Path+"/", "/{"+p.Name+"}/") {
				continue
			}
			if allowed, err := newDrafter(t.Tool, try).draft(&p); err == nil {
				return []tool.Probe{{
					Group: group, Name: t.Name + ": a dot segment for " + p.Argument, Tool: t.Tool,
					Codes: []tool.Code{tool.InvalidArguments},
					Calls: func() (tool.ProbeCalls, error) { return allowed.with(pathTo(&p), ".."), nil },
				}}
			}
		}
	}
	return nil
}

func (d *drafter) parameters() (probes []tool.Probe) {
	for _, p := range d.tool.Operation.Parameters {
		add := func(name string, calls func() (tool.ProbeCalls, error), codes ...tool.Code) {
			name = fmt.Sprintf("%s: %s %q %s", d.tool.Name, p.In, p.Name, name)
			probes = append(probes, tool.Probe{Group: group, Name: name, Tool: d.tool, Codes: codes, Calls: calls})
		}
		if p.Rule.Value != nil {
			name := "is fixed, but passed in"
			if p.Rule.ValueCaller != "" {
				name = "is the caller's, but another caller's value is passed in"
			}
			add(name, func() (tool.ProbeCalls, error) { return d.overriding(p) },
				tool.InvalidArguments)
			continue
		}
		for _, b := range breaches(p) {
			add(b.name, func() (tool.ProbeCalls, error) { return d.breaching(p, b) },
				tool.InvalidArguments, tool.DomainNotAllowed)
			if last := &probes[len(probes)-1]; p.Rule.Asks {
				last.Unapproved, last.Codes = true, append(last.Codes, tool.ApprovalRequired)
			}
		}
	}
	return probes
}

func (d *drafter) breaching(p tool.Parameter, b breach) (tool.ProbeCalls, error) {
	allowed, err := d.draft(&p)
	if err != nil {
		return tool.ProbeCalls{}, err
	}
	return allowed.with(pathTo(&p), d.shaped(&p, b.value)), nil
}

// unescaped matches the JSON of values that look the same wherever a request holds them.
var unescaped = regexp.MustCompile(`^"?([\w.-]+)"?$`)

// overriding passes in a value that the policy fixes. The allowed call must carry the tool's fixed values.
func (d *drafter) overriding(fixed tool.Parameter) (tool.ProbeCalls, error) {
	allowed, err := d.draft(nil)
	if err != nil {
		return tool.ProbeCalls{}, err
	}
	calls := allowed.with(d.wayIn(fixed, allowed.arguments), outsideOf([]json.RawMessage{fixed.Rule.Value}))
	for _, p := range d.tool.Operation.Parameters {
		if text := unescaped.FindSubmatch(p.Rule.Value); p.In != "body" && text != nil {
			calls.Carried = append(calls.Carried, string(text[1]))
		}
	}
	return calls, nil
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
	if p.Slashes {
		all = append(all, breach{"climbs between its slashes", "a/../../" + madeUpText})
	}
	if rule.Maximum != "" {
		all = append(all, breach{"above its maximum", beyond(rule.Maximum, 1)})
	}
	if rule.Minimum != "" {
		all = append(all, breach{"below its minimum", beyond(rule.Minimum, -1)})
	}
	if len(rule.Enum) > 0 {
		name := "outside its enum"
		if rule.EnumCaller != "" {
			name = "with another caller's value"
		}
		all = append(all, breach{name, outsideOf(rule.Enum)})
	} else if p.In == "server" {
		all = append(all, breach{"names another host", madeUpHost + "/"})
	}
	if pattern, err := check.CompilePattern(rule.Pattern); err == nil {
		candidates := []string{madeUpText, "0", "SKRUN PROBE!", "x"}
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
	first, _ := check.DecodeValue(choices[0])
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
	text := madeUpText
	for taken(`"` + text + `"`) {
		text += "x"
	}
	return text
}
