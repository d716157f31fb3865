package view

import (
	"encoding/xml"
	"fmt"
	"time"

	"github.com/skrun/skrun/harness/policytest"
)

type junitRun struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"` // always 0, but JUnit's schema requires it
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit is test reports as JUnit XML, with a suite for each group. A suite's name says its environment.
func JUnit(runs ...TestRun) ([]byte, error) {
	var outcomes []*policytest.Outcome
	for _, run := range runs {
		for _, outcome := range outcomesForCI(run.Report) {
			named := *outcome
			if run.Environment != "" {
				named.Group = run.Environment + ": " + outcome.Group
			}
			outcomes = append(outcomes, &named)
		}
	}
	run := junitRun{junitTotals: totalsOf("skrun test", outcomes)}
	for _, group := range byGroup(outcomes) {
		suite := junitSuite{junitTotals: totalsOf(group[0].Group, group)}
		for _, outcome := range group {
			suite.Cases = append(suite.Cases, caseOf(outcome))
		}
		run.Suites = append(run.Suites, suite)
	}
	text, err := xml.MarshalIndent(run, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}

func caseOf(o *policytest.Outcome) junitCase {
	c := junitCase{Name: o.Name, Class: o.Group, File: o.File, Line: o.Line, Time: seconds(o.Duration)}
	switch o.Status {
	case policytest.Failed:
		c.Failure = &junitMessage{o.Failures[0].Message, o.Explain()}
	case policytest.Skipped:
		c.Skipped = &junitMessage{Message: o.Reason}
	}
	return c
}

func totalsOf(name string, outcomes []*policytest.Outcome) junitTotals {
	var total time.Duration
	for _, o := range outcomes {
		total += o.Duration
	}
	counts := policytest.Count(outcomes)
	return junitTotals{name, len(outcomes), counts.Failed, 0, counts.Skipped, seconds(total)}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
