package egress

import (
	"net/http"
	"net/http/cookiejar"

	"github.com/skrun/skrun/runtime/allow"
)

// originCookies holds the cookies that the redirects of one exchange have set. Each origin has a jar of its own,
// so a cookie reaches no other scheme, host or port, whatever its Domain says.
type originCookies map[allow.URL]*cookiejar.Jar

func originOf(u allow.URL) allow.URL { return allow.URL{Scheme: u.Scheme, Host: u.Host, Port: u.Port} }

// keepCookies takes the cookies of a response that sends the request on.
func (x *exchange) keepCookies(from allow.URL, header http.Header) {
	if !x.request.RedirectCookies || header["Set-Cookie"] == nil {
		return
	}
	if x.cookies == nil {
		x.cookies = originCookies{}
	}
	origin := originOf(from)
	if x.cookies[origin] == nil {
		x.cookies[origin], _ = cookiejar.New(nil) // It cannot fail.
	}
	x.cookies[origin].SetCookies(wireURL(from), (&http.Response{Header: header}).Cookies())
}

// addTo gives a request the cookies that its origin has set. They never replace one that the policy sends.
func (c originCookies) addTo(request *http.Request, u allow.URL) {
	jar := c[originOf(u)]
	if jar == nil {
		return
	}
	own := http.Request{Header: http.Header{"Cookie": request.Header["Cookie"]}}
	for _, cookie := range jar.Cookies(wireURL(u)) {
		if len(own.CookiesNamed(cookie.Name)) == 0 {
			request.AddCookie(cookie)
		}
	}
}
