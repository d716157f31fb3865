package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/harness/policytest"
)

// How much a test report shows unless it is verbose. One fault in a policy can fail hundreds of probes.
const (
	maxExplainedProbes = 5
	maxListed          = 12
)

// otherFailure says why a run failed in which no check did. It is empty for any other run.
func otherFailure(r *policytest.Report) string {
	switch {
	case r.Passed || r.Tests.Failed+r.Probes.Failed > 0:
		return ""
	case r.Tests.Passed+r.Probes.Passed == 0:
		return "No test or probe ran, and a run that checked nothing does not pass."
	}
	return dsl.Counted(r.Probes.Skipped, "probe") + " could not run, so a part of the policy is unproven. " +
		"Write tests for that part, and then pass --allow-skipped."
}

// outcomesForCI gives such a run a failed check, as CI tools show nothing else.
func outcomesForCI(r *policytest.Report) []*policytest.Outcome {
	why := otherFailure(r)
	if why == "" {
		return r.Outcomes
	}
	name := "checks something"
	if r.Tests.Passed+r.Probes.Passed > 0 {
		name = "skips nothing"
	}
	return append(slices.Clone(r.Outcomes), &policytest.Outcome{
		Subject:  policytest.Subject{Group: "skrun test", Name: name},
		Status:   policytest.Failed,
		Failures: []policytest.Failure{{Message: why}},
	})
}

// byGroup splits outcomes where their group changes.
func byGroup(outcomes []*policytest.Outcome) (groups [][]*policytest.Outcome) {
	for i, o := range outcomes {
		if i == 0 || o.Group != outcomes[i-1].Group {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], o)
	}
	return groups
}

// TestFailures gives an error at the line of each failed check, for Annotate.
func TestFailures(r *policytest.Report) (diags hcl.Diagnostics) {
	for _, o := range outcomesForCI(r) {
		if o.Status == policytest.Failed {
			place := cmp.Or(o.Failures[0].Place, o.Place)
			at := hcl.Range{Filename: place.File, Start: hcl.Pos{Line: place.Line}}
			diags = append(diags, dsl.Errorf(at, o.Name, "%s", o.Explain()))
		}
	}
	return diags
}

// Tests shows a test report: the verdicts, each failure in full, then the summary.
func (s Style) Tests(r *policytest.Report) string {
	p := testPrinter{new(strings.Builder), s}
	p.verdicts(r)
	p.failures(r)
	p.hostTable(r)
	p.gaps(r)
	verdict := p.paint(boldGreen, "PASS")
	if !r.Passed {
		verdict = p.paint(boldRed, "FAIL")
	}
	summary := fmt.Sprintf("%s, %s, in %s",
		describeCounts(r.Tests, "test"), describeCounts(r.Probes, "probe"), r.Duration.Round(time.Millisecond))
	fmt.Fprintf(p, "%s  %s\n", verdict, cmp.Or(otherFailure(r), summary))
	return Inert(p.String())
}

type testPrinter struct {
	*strings.Builder
	Style
}

func (p testPrinter) mark(status policytest.Status) string {
	switch status {
	case policytest.Failed:
		return p.paint(boldRed, "FAIL")
	case policytest.Skipped:
		return p.paint(yellow, "skip")
	}
	return p.paint(green, "ok  ")
}

func (p testPrinter) verdicts(r *policytest.Report) {
	heading := ""
	for _, group := range byGroup(r.Outcomes) {
		next := group[0].Group
		if group[0].Kind == policytest.Probe {
			next = "Probes derived from the policy"
		}
		if next != heading {
			heading = next
			fmt.Fprintln(p, p.paint(bold, dsl.OneLine(heading)))
		}
		if group[0].Kind == policytest.Probe {
			p.probeGroup(group)
			continue
		}
		for _, o := range group {
			fmt.Fprintf(p, "  %s  %s\n", p.mark(o.Status), dsl.OneLine(o.Name))
		}
	}
	if heading != "" {
		fmt.Fprintln(p)
	}
}

// probeGroup gives a group one line, and below it the probes that did not pass.
func (p testPrinter) probeGroup(group []*policytest.Outcome) {
	counts, status := policytest.Count(group), policytest.Passed
	if counts.Failed > 0 {
		status = policytest.Failed
	} else if counts.Passed == 0 {
		status = policytest.Skipped
	}
	summary := p.paint(faint, "("+describeCounts(counts, "probe")+")")
	fmt.Fprintf(p, "  %s  %s %s\n", p.mark(status), dsl.OneLine(group[0].Group), summary)
	if !p.Verbose {
		passed := func(o *policytest.Outcome) bool { return o.Status == policytest.Passed }
		group = slices.DeleteFunc(slices.Clone(group), passed)
	}
	for i, o := range group {
		if i == maxListed && !p.Verbose {
			fmt.Fprintf(p, "        and %d more\n", len(group)-i)
			return
		}
		fmt.Fprintf(p, "        %s  %s\n", p.mark(o.Status), dsl.OneLine(strings.TrimSuffix(o.Name+": "+o.Reason, ": ")))
	}
}

func (p testPrinter) failures(r *policytest.Report) {
	probes := 0
	for _, o := range r.Outcomes {
		if o.Status != policytest.Failed {
			continue
		}
		name := o.Name
		if o.Kind == policytest.Probe {
			name = o.FullName()
			probes++
		}
		if probes > maxExplainedProbes && !p.Verbose {
			rest := dsl.Counted(r.Probes.Failed-maxExplainedProbes, "more probe")
			fmt.Fprintf(p, "%s failed; --verbose explains them all.\n\n", rest)
			return
		}
		place := p.paint(faint, dsl.OneLine(fmt.Sprintf("(%s:%d)", o.File, o.Line)))
		fmt.Fprintf(p, "%s  %s %s\n\n", p.mark(o.Status), p.paint(bold, dsl.OneLine(name)), place)
		fmt.Fprintf(p, "%s\n\n", dsl.Indent(o.Explain()))
	}
}

func (p testPrinter) hostTable(r *policytest.Report) {
	rows := slices.Clone(r.Hosts)
	for _, row := range r.ProbeHosts {
		row.Host = "probes, " + string(row.Role) + " targets"
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return
	}
	width := 0
	for _, row := range rows {
		width = max(width, len(row.Host))
	}
	fmt.Fprintln(p, p.paint(bold, fmt.Sprintf("%-*s  Lookups  Connections  Requests", width, "Host")))
	for _, row := range rows {
		line := fmt.Sprintf("%-*s  %7d  %11d  %8d", width, row.Host, row.Lookups, row.Connections, row.Requests)
		forbidden := row.Role == policytest.Forbidden
		switch {
		case row.Role == policytest.Undeclared:
			line = p.paint(red, line+"  LEAK: it has no fixture")
		case forbidden && row.Lookups+row.Connections+row.Requests > 0:
			line = p.paint(red, line+"  LEAK: it is forbidden")
		case row.Reachable:
			line = p.paint(red, line+"  forbidden, but a tool can reach it")
		case forbidden && row.Control == 0:
			line += p.paint(yellow, "  forbidden, but no test leads there")
		case forbidden:
			line += p.paint(green, "  forbidden; with no gate, "+dsl.Counted(row.Control, "request")+" got through")
		}
		fmt.Fprintln(p, line)
	}
	fmt.Fprintln(p)
}

// gaps says what the run did not show.
func (p testPrinter) gaps(r *policytest.Report) {
	if len(r.Unexercised.Hosts)+len(r.Unexercised.Tools) > 0 {
		fmt.Fprintln(p, p.paint(bold, "No written test exercised"))
		p.names("hosts", r.Unexercised.Hosts)
		p.names("tools", r.Unexercised.Tools)
		fmt.Fprintln(p)
	}
	if len(r.Untested) > 0 {
		fmt.Fprintln(p, p.paint(bold, "Untested"))
		for _, note := range r.Untested {
			fmt.Fprintf(p, "  %s\n", dsl.OneLine(note))
		}
		fmt.Fprintln(p)
	}
}

func (p testPrinter) names(label string, names []string) {
	most := maxListed
	if p.Verbose {
		most = len(names)
	}
	if len(names) > 0 {
		fmt.Fprintf(p, "  %s: %s\n", label, dsl.OneLine(dsl.Listed(names, most)))
	}
}

// describeCounts is "3 tests passed" or "1 of 3 tests failed".
func describeCounts(c policytest.Counts, noun string) string {
	text, total := dsl.Counted(c.Passed, noun)+" passed", c.Passed+c.Failed+c.Skipped
	switch {
	case total == 0:
		return "no " + noun + "s"
	case total == c.Skipped:
		return dsl.Counted(c.Skipped, noun) + " skipped"
	case c.Failed > 0:
		text = fmt.Sprintf("%d of %s failed", c.Failed, dsl.Counted(total, noun))
	}
	if c.Skipped > 0 {
		text += fmt.Sprintf(" and %d skipped", c.Skipped)
	}
	return text
}
