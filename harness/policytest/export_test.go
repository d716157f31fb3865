package policytest

import (
	"context"
	"encoding/json"

	"github.com/skrun/skrun/runtime/tool"
)

// CallThrough puts another client in the place of the plan's catalog.
func (p *Plan) CallThrough(client func(context.Context, *Lab, string, json.RawMessage) tool.Result) {
	p.sealed.call = client
}

// EnforceInstead has the plan's checks run against the policy of another plan.
func (p *Plan) EnforceInstead(other *Plan) { p.sealed.fresh = other.sealed.fresh }
