package tool

import "fmt"

// Code says why a call failed.
type Code string

// The error codes. docs/results.md says when each is returned.
const (
	DomainNotAllowed   Code = "DOMAIN_NOT_ALLOWED"
	RedirectNotAllowed Code = "REDIRECT_NOT_ALLOWED"
	AddressNotAllowed  Code = "ADDRESS_NOT_ALLOWED"
	TooManyRedirects   Code = "TOO_MANY_REDIRECTS"
	Timeout            Code = "TIMEOUT"
	Network            Code = "NETWORK"
	HTTPStatus         Code = "HTTP_STATUS"
	UnsupportedType    Code = "UNSUPPORTED_TYPE"
	RobotsDisallowed   Code = "ROBOTS_DISALLOWED"
	NeedsJavaScript    Code = "NEEDS_JAVASCRIPT"
	InvalidArguments   Code = "INVALID_ARGUMENTS"
	OutcomeUnknown     Code = "OUTCOME_UNKNOWN"
	TooLarge           Code = "TOO_LARGE"
	FilterFailed       Code = "FILTER_FAILED"
	ToolError          Code = "TOOL_ERROR"
	FunctionFailed     Code = "FUNCTION_FAILED"
	FunctionMissing    Code = "FUNCTION_MISSING"
	UnknownTool        Code = "UNKNOWN_TOOL"
	AuthFailed         Code = "AUTH_FAILED"
	RateLimited        Code = "RATE_LIMITED"
	ApprovalRequired   Code = "APPROVAL_REQUIRED"
	ValueNotKnown      Code = "VALUE_NOT_KNOWN"
	BudgetExceeded     Code = "BUDGET_EXCEEDED"
	AuditFailed        Code = "AUDIT_FAILED"
	Internal           Code = "INTERNAL"
)

// Codes lists every error code.
func Codes() []Code {
	return []Code{
		DomainNotAllowed, RedirectNotAllowed, AddressNotAllowed, TooManyRedirects, Timeout, Network, HTTPStatus,
		UnsupportedType, RobotsDisallowed, NeedsJavaScript, InvalidArguments, OutcomeUnknown, TooLarge, FilterFailed,
		FunctionFailed, FunctionMissing, UnknownTool, AuthFailed, RateLimited, ApprovalRequired, AuditFailed, Internal,
		ValueNotKnown, BudgetExceeded, ToolError,
	}
}

// Error is a failure as the model is told it.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
}

// Errorf makes an Error with a formatted detail.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Detail }
