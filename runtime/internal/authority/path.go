package authority

import (
	"regexp"
	"slices"
	"strings"
)

var pathVariable = regexp.MustCompile(`\{[^{}]*\}`)

// followPathVariables gives the old version of a tool the new names of its path's variables. Only
// their places are on the wire, so each is then compared with the one in its place.
func (c *Comparison) followPathVariables() {
	was, is := Request.Of(c.Old), Request.Of(c.New)
	if was == is || strings.Contains(was, "?") {
		return
	}
	old, next := pathVariable.FindAllString(was, -1), pathVariable.FindAllString(is, -1)
	if len(old) != len(next) || len(old) == 0 {
		return
	}
	var renames []string
	labels, taken := map[string]string{}, slices.Clone(old)
	for i := range old {
		if !slices.Contains(taken, next[i]) { // two that trade places or merge are no mere renaming
			renames, taken = append(renames, old[i], next[i]), append(taken, next[i])
			labels["path "+strings.Trim(old[i], "{}")] = "path " + strings.Trim(next[i], "{}")
		}
	}
	sendsName := func(fact Fact) bool { return strings.HasPrefix(parameterOf(&fact).Style, "matrix") }
	if strings.NewReplacer(renames...).Replace(was) != is ||
		slices.ContainsFunc(Parameters.Facts(c.Old), sendsName) {
		return
	}
	c.Report(Wording, RiskText, Request.At(c.New), "its request is now written %s", is)
	c.Old.Facts = slices.Clone(c.Old.Facts)
	Request.Facts(c.Old)[0] = Request.Facts(c.New)[0]
	parameters := Parameters.Facts(c.Old)
	for i := range parameters {
		if label, renamed := labels[parameters[i].Label]; renamed {
			parameters[i].Label = label
		}
	}
	slices.SortStableFunc(parameters, byLabel)
}
