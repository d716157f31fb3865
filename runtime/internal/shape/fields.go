package shape

import "github.com/skrun/skrun/runtime/tool"

// Limits on the fields that max_chars does not cover.
const (
	// MaxEchoedChars bounds a title, and a name or URL that the model made up.
	MaxEchoedChars = 2000
	// maxRemarkChars bounds a note, an error's detail and a header's value.
	maxRemarkChars = 16_000
)

// RedactFields redacts, and then bounds, each field of a result but Body and Text, which Show has seen to.
func RedactFields(result *tool.Result, secrets Redactor) {
	clean := func(text string, maxChars int) string { return tool.Shorten(secrets.Redact(text), maxChars) }
	result.URL, result.FinalURL = secrets.Redact(result.URL), secrets.Redact(result.FinalURL)
	result.ContentType = clean(result.ContentType, MaxEchoedChars)
	result.Encoding = clean(result.Encoding, MaxEchoedChars)
	result.Title = clean(result.Title, MaxEchoedChars)
	result.Note = clean(result.Note, maxRemarkChars)
	if result.Headers != nil {
		headers := make(map[string]string, len(result.Headers))
		for name, value := range result.Headers {
			headers[clean(name, MaxEchoedChars)] = clean(value, maxRemarkChars)
		}
		result.Headers = headers
	}
	if failure := result.Error; failure != nil {
		result.URL, _ = tool.CutChars(result.URL, MaxEchoedChars)
		result.Error = &tool.Error{Code: failure.Code, Detail: clean(failure.Detail, maxRemarkChars)}
	}
}
