package rules_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

const isSpent = `budget = "spending"`

func spending(limit string, lines ...string) string {
	return "budget \"spending\" {\nlimit = \"" + limit + "\"\n" + strings.Join(lines, "\n") + "\n}\n"
}

var spendsAmount = bankBlock(payment(inBody("amount", isSpent)))

func beOverBudget() types.GomegaMatcher { return failWith(tool.BudgetExceeded, "takes the") }

var _ = Describe("a budget", func() {
	It("sums exact decimals, up to its very edge", func() {
		s := open(spending("0.3/d") + spendsAmount)
		Expect([]tool.Result{s.spend("0.1"), s.spend(`"0.2"`), s.spend("0")}).To(HaveEach(pass()))
		Expect(s.spend("0.000000000000000000000001")).To(beOverBudget())
		Expect(s.requests("/payments")).To(Equal(3))
	})

	It("holds in any period, not only in calendar ones", func() {
		s := open(spending("1000/d") + spendsAmount)
		Expect(s.spend("600")).To(pass())
		s.wait(23 * time.Hour)
		Expect(s.spend("400")).To(pass())
		s.wait(time.Hour - time.Nanosecond)
		Expect(s.spend("240")).To(failWith(tool.BudgetExceeded, "amount takes the day's total to 1,240 of 1,000"))
		s.wait(time.Nanosecond)
		Expect(s.spend("601")).To(failWith(tool.BudgetExceeded, "At most 600 is left"))
		Expect(s.spend("600")).To(pass())
	})

	It("refuses an amount that it cannot count, whoever would approve", func() {
		s := open(spending("10/d") + bankBlock(payment(inBody("amount", isSpent, orAsk))))
		*s.approves = true
		for _, amount := range []string{"-1", `"-0.5"`, "1e0", `"900e-2"`, `"0x1"`, `"010"`, `"1,5"`, `" 1"`, "null"} {
			Expect(s.spend(amount)).To(failWith(tool.InvalidArguments, "amount"), amount)
		}
		Expect(s.payTo("a")).To(failWith(tool.InvalidArguments, "amount"))
		Expect(s.network.Traffic()).To(BeEmpty())
	})

	It("adds up all of a call's values, and takes all or nothing", func() {
		s := open(spending("10/d") + `budget "fees" { limit = "1/d" }` + bankBlock(payment(
			inBody("amount", isSpent, "required = false"), inBody("parts.amount", isSpent, "required = false"),
			inBody("fee", `budget = "fees"`, "default = 0"))))
		Expect(s.payTo("a")).To(pass())
		Expect(s.pay(`{"recipient":"a","amount":4,"parts":[{"amount":4},{"amount":3}]}`)).To(beOverBudget())
		Expect(s.pay(`{"recipient":"a","amount":10,"fee":2}`)).To(beOverBudget())
		Expect(s.pay(`{"recipient":"a","amount":3,"parts":[{"amount":4},{"amount":3}],"fee":1}`)).To(pass())
		Expect(s.spend("1")).To(beOverBudget())
	})

	hangUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	DescribeTable("gets an amount back only if the request cannot have taken effect",
		func(first http.Handler, isGivenBack bool) {
			s := open(spending("10/d") + bankBlock(payment(inBody("amount", isSpent))+
				"operation \"get_quote\" {\nparameter \"query\" \"amount\" { "+isSpent+" }\n}"))
			s.bank.Route("POST /payments", first).Route("GET /quotes", first)
			s.spend("5")
			s.call("bank-get_quote", `{"amount":5}`)
			isExceeded := func(amount string) bool { return s.spend(amount).Code() == tool.BudgetExceeded }
			Expect(isExceeded("10")).To(Equal(!isGivenBack))
			Expect(isExceeded("5")).To(Equal(!isGivenBack))
		},
		Entry("after a 4xx", answer(422, "application/json", `{}`), true),
		Entry("not after a 5xx", answer(503, "application/json", `{}`), false),
		Entry("not after a redirect", fixtures.Redirect(302, "/payees"), false),
		Entry("not after no answer", hangUp, false),
	)

	It("gets back what was never sent", func() {
		const auth = `auth "bearer" { token = secret_env("TOKEN") }` + "\n"
		var unreadable error
		s := open(spending("10/d")+bankBlock(auth+payment(`rate_limit = "2/m"`, inBody("amount", isSpent))),
			func(o *runtime.Options) {
				o.Secrets = func(dsl.Secret) (string, error) { return "a-long-token", unreadable }
			})
		unreadable = errors.New("no such secret")
		Expect(s.spend("10")).To(failWith(tool.AuthFailed, ""))
		unreadable = nil
		Expect(s.spend("1")).To(pass())
		Expect(s.spend("9")).To(failWith(tool.RateLimited, ""))
		s.wait(time.Minute)
		Expect(s.spend("9")).To(pass())
	})

	It("is everyone's, or each caller's", func() {
		ann, bob := runtime.Caller{Subject: "ann"}, runtime.Caller{Subject: "bob"}
		s := open(spending("10/d") + spendsAmount)
		Expect(s.as(ann).spend("10")).To(pass())
		Expect(s.as(bob).spend("1")).To(beOverBudget())
		s = s.reloaded(spending("10/d", `per = "caller"`) + spendsAmount)
		Expect(s.as(bob).spend("10")).To(pass())
		Expect(s.as(ann).spend("1")).To(beOverBudget(), "an edit of per resets nothing")
	})

	It("is not reset by an edit of its limit or its period", func() {
		s := open(spending("10/h") + spendsAmount)
		Expect(s.spend("10")).To(pass())
		s.wait(2 * time.Hour)
		Expect(s.spend("10")).To(pass())
		s = s.reloaded(spending("25/7d") + spendsAmount)
		Expect(s.spend("6")).To(failWith(tool.BudgetExceeded, "the total over 7d to 26 of 25"))
		Expect(s.spend("5")).To(pass())
	})

	It("counts what a person approves, and tells that person the total", func() {
		s := open(spending("1000/d") + bankBlock(payment(inBody("amount", isSpent, orAsk))))
		Expect(s.spend("900")).To(pass())
		Expect(s.spend("340")).To(failWith(tool.ApprovalRequired, "1,240 of 1,000"))
		*s.approves = true
		Expect([]tool.Result{s.spend("340"), s.spend("1")}).To(HaveEach(pass()))
		Expect(*s.questions).To(HaveLen(3))
		Expect((*s.questions)[2].String()).To(HavePrefix("amount takes the day's total to 1,241 of 1,000"))
	})

	It("is not passed by an approval of something else", func() {
		s := open(spending("10/d") + bankBlock(payment("approval = true", inBody("amount", isSpent))))
		*s.approves = true
		Expect(s.spend("11")).To(beOverBudget())
		Expect(*s.questions).To(BeEmpty())
		hesitant := s.WithApprover(func(context.Context, runtime.Approval) (bool, error) {
			return s.spend("6").Error == nil, nil // another call spends while the person thinks
		})
		Expect(hesitant.Call(context.Background(), "bank-send_money", []byte(`{"recipient":"a","amount":6}`))).
			To(beOverBudget())
		Expect(s.requests("/payments")).To(Equal(1))
	})

	It("refuses the call if it cannot be kept, and asks nobody", func() {
		nowhere := runtime.NewDiskStore(func() (string, error) { return "", errors.New("no folder") })
		s := open(spending("10/d")+bankBlock(payment(inBody("amount", isSpent, orAsk))),
			func(o *runtime.Options) { o.Store = nowhere })
		*s.approves = true
		Expect(s.spend("1")).To(failWith(tool.BudgetExceeded, "cannot be checked"))
		Expect(s.network.Traffic()).To(BeEmpty())
	})

	It("is left alone by a dry run, which still refuses what could never fit", func() {
		s := open(spending("10/d") + spendsAmount)
		Expect(s.Preview("bank-send_money", []byte(`{"recipient":"a","amount":10}`)).Note()).
			To(ContainSubstring(`whether the budget "spending" has room for amount`))
		Expect(s.Preview("bank-send_money", []byte(`{"recipient":"a","amount":11}`)).Result).To(beOverBudget())
		Expect(s.spend("10")).To(pass())
	})
})
