package authority

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/skrun/skrun/dsl"
)

// Judge says what a change to a setting does. Either text is empty where the setting is off.
type Judge func(was, is string) Effect

// Judged compares a setting by a judge, and reports both of its values.
func Judged(risk Risk, judge Judge) CompareFunc {
	return func(c *Comparison) {
		was, is := c.Texts()
		c.Report(judge(was, is), risk, c.At(), "%s", Transition(c.key, was, is))
	}
}

// Transition words a change of a value. Either text is empty where there is none.
func Transition(name, was, is string) string {
	switch {
	case was == "":
		return name + " is now " + is
	case is == "":
		return name + " is removed: it was " + was
	}
	return name + " goes from " + was + " to " + is
}

// Always is the Judge of a setting of which every change has one effect.
func Always(effect Effect) Judge { return func(string, string) Effect { return effect } }

// NarrowerIf is Wider unless the opposite is proven.
func NarrowerIf(proven bool) Effect {
	if proven {
		return Narrower
	}
	return Wider
}

func narrowerIfAdded(was, _ string) Effect  { return NarrowerIf(was == "") }
func narrowerIfRemoved(_, is string) Effect { return NarrowerIf(is == "") }

func narrowerIfLess[T cmp.Ordered](parse func(string) (T, error)) Judge {
	return func(was, is string) Effect {
		old, oldErr := parse(was)
		next, err := parse(is)
		return NarrowerIf(oldErr == nil && err == nil && next < old)
	}
}

// The comparers of limits, of which less is narrower.
var (
	CountLimit    = Judged(RiskLimit, narrowerIfLess(strconv.Atoi))
	DurationLimit = Judged(RiskLimit, narrowerIfLess(time.ParseDuration))
	RateLimit     = Judged(RiskLimit, narrowerIfSlower)
)

// narrowerIfSlower asks that even the worst burst that the new limit allows keeps within the old one.
func narrowerIfSlower(was, is string) Effect {
	old, oldErr := dsl.ParseRate(was)
	next, err := dsl.ParseRate(is)
	if oldErr != nil || err != nil {
		return narrowerIfAdded(was, is)
	}
	periods := (old.Per-1)/next.Per + 1
	return NarrowerIf(int64(periods) <= int64(old.Calls/next.Calls))
}

// Toggle compares a setting of which one value, given as text, is the safe one.
func Toggle(risk Risk, safe, nowSafe, nowUnsafe string) CompareFunc {
	return func(c *Comparison) {
		if _, is := c.Texts(); is == safe {
			c.Report(Narrower, risk, c.At(), "%s", nowSafe)
		} else {
			c.Report(Wider, risk, c.At(), "%s", nowUnsafe)
		}
	}
}

// Grants compares a set in which each member allows something. The formats take the member.
func Grants(risk Risk, gained, lost string) CompareFunc {
	return members(risk, Wider, gained, Narrower, lost)
}

// Guards compares a set in which each member forbids something. The formats take the member.
func Guards(risk Risk, gained, lost string) CompareFunc {
	return members(risk, Narrower, gained, Wider, lost)
}

func members(risk Risk, gain Effect, gained string, loss Effect, lost string) CompareFunc {
	return func(c *Comparison) {
		for was, is := range c.Changed() {
			switch {
			case was == nil:
				c.Report(gain, risk, is.At, gained, is.Label)
			case is == nil:
				c.Report(loss, risk, c.At(), lost, was.Label)
			}
		}
	}
}

// Covering compares a set of grants in which one member can cover another, as a glob does.
func Covering(risk Risk, covered func(member string, by []string) bool, gained, lost string) CompareFunc {
	return func(c *Comparison) {
		key := keys[c.subject.Kind][c.key]
		for was, is := range c.Changed() {
			switch {
			case was == nil && !covered(is.Label, key.Labels(c.Old)):
				c.Report(Wider, risk, is.At, gained, is.Label)
			case is == nil && !covered(was.Label, key.Labels(c.New)):
				c.Report(Narrower, risk, c.At(), lost, was.Label)
			case was == nil || is == nil:
				c.AllowsTheSame()
			}
		}
	}
}

// Prose compares text that the model is shown.
var Prose = CompareFunc(func(c *Comparison) {
	change := c.Report(Wording, RiskText, c.At(), "its %s changes", c.key)
	change.Before, change.After = c.Texts()
})

// without lists the items that another list lacks.
func without(items, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		_, found := slices.BinarySearch(others, item)
		return found
	})
}

// Some is dsl.Listed, but names the last one rather than say "and 1 more".
func Some(names []string, most int) string {
	if len(names) == most+1 {
		most++
	}
	return dsl.Listed(names, most)
}
