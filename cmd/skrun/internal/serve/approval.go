package serve

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
	"github.com/skrun/skrun/runtime"
)

const (
	// approvalLife is how long a person has to answer.
	approvalLife = 10 * time.Minute
	// approvalKey names both the question and the one field of its form.
	approvalKey = "approve"
)

// approvalForm has a required field, so that a client that accepts empty forms by itself approves nothing.
var approvalForm = json.RawMessage(`{"type":"object","required":["` + approvalKey + `"],` +
	`"properties":{"` + approvalKey + `":{"type":"boolean","title":"Send this request"}}}`)

var (
	errCannotAsk     = errors.New("this MCP client does not offer form elicitation, so nobody can be asked")
	errOnlyJSON      = errors.New("this MCP client accepts no event stream, so no question can reach it")
	errManyWaiting   = errors.New("too many other calls wait for a person; try again later")
	errAsked         = errors.New("the question has gone to the client")
	errNoAnswer      = errors.New("no answer came")
	errPolicyChanged = errors.New("the policy changed before the answer came; call again to ask again")
	errNoStore       = errors.New("approvals cannot be recorded just now; try again later")
	errBadState      = errors.New("the answer is for another request, used or expired; call again to ask again")
)

// asker gets a person's approval for one tools/call, through the client that made it.
type asker struct {
	*caller
	request *mcp.CallToolRequest
	// onlyJSON is set if nothing can be sent to the client before the call's reply.
	onlyJSON bool
	// question is set if the call's reply must be a question, which the client answers by calling again.
	question *callResult
}

func (a *asker) approve(ctx context.Context, approval runtime.Approval) (bool, error) {
	params := a.request.Params
	switch {
	case !offersForms(a.request.ClientCapabilities()):
		return false, errCannotAsk
	case !isStateless(params.Meta) && a.onlyJSON:
		return false, errOnlyJSON
	case !isStateless(params.Meta):
		return a.askInSession(ctx, approval)
	case params.RequestState == "" || params.InputResponses[approvalKey] == nil:
		return false, a.askInReply(ctx, approval)
	}
	return a.readAnswer(ctx, approval)
}

// carriesRefusal reports whether the call brings a person's no. That must stand even if the reason for the
// question has gone meanwhile, as when a budget has room again.
func (a *asker) carriesRefusal() bool {
	given := a.request.Params.InputResponses[approvalKey]
	answer, _ := given.(*mcp.ElicitResult)
	return given != nil && !isYes(answer)
}

// offersForms reports whether a client can show a form. One that names no mode of elicitation can.
func offersForms(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

func questionAbout(approval runtime.Approval) *mcp.ElicitParams {
	message := fmt.Sprintf("%s wants to send:\n\n%s", approval.Tool, approval)
	return &mcp.ElicitParams{Message: message, RequestedSchema: approvalForm}
}

func isYes(answer *mcp.ElicitResult) bool {
	return answer != nil && answer.Action == "accept" && answer.Content[approvalKey] == true
}

// askInSession holds the call while the client asks, as the revisions with sessions do. Meanwhile the
// call gives up its slot. It takes it back even if that makes too many, as a person has said yes.
func (a *asker) askInSession(ctx context.Context, approval runtime.Approval) (bool, error) {
	defer a.server.approvals.Add(-1)
	if a.server.approvals.Add(1) > store.MaxTickets {
		return false, errManyWaiting
	}
	a.server.inFlight.Add(-1)
	defer a.server.inFlight.Add(1)
	ctx, forget := alsoUntil(ctx, a.server.daemon.stopping) // No answer could come in after that.
	defer forget()
	ctx, cancel := context.WithTimeout(ctx, approvalLife)
	defer cancel()
	answer, err := a.request.Session.Elicit(ctx, questionAbout(approval))
	switch {
	case err != nil:
		return false, fmt.Errorf("%w: %w", errNoAnswer, err)
	case a.server.retired.Err() != nil || a.server.daemon.current.Load().catalog.Digest() != a.catalog.Digest():
		return false, errPolicyChanged
	}
	return isYes(answer), nil
}

// ticketFor ties a state to one exact request. The state is random and the store holds only open
// tickets, so there is no key to share or leak, and a store that loses its data approves nothing.
func ticketFor(state string, approval runtime.Approval) string {
	digest := approval.Digest()
	return fmt.Sprintf("%x", sha256.Sum256(append(digest[:], state...)))
}

func (a *asker) askInReply(ctx context.Context, approval runtime.Approval) error {
	state := rand.Text()
	if a.server.daemon.store.Issue(ctx, a.key, ticketFor(state, approval), approvalLife) != nil {
		return errNoStore
	}
	questions := mcp.InputRequestMap{approvalKey: questionAbout(approval)}
	a.question = &callResult{ResultType: "input_required", RequestState: state, InputRequests: questions}
	return errAsked
}

// readAnswer uses the ticket up whatever the answer, so that a refusal cannot be turned round later.
func (a *asker) readAnswer(ctx context.Context, approval runtime.Approval) (bool, error) {
	params := a.request.Params
	open, err := a.server.daemon.store.Redeem(ctx, a.key, ticketFor(params.RequestState, approval))
	switch {
	case err != nil:
		return false, errNoStore
	case !open:
		return false, errBadState
	}
	answer, _ := params.InputResponses[approvalKey].(*mcp.ElicitResult)
	return isYes(answer), nil
}
