package hub

import (
	"net/http"
	"net/url"
)

// authorizer gives the token to the hub alone. It adds it below the client, which would
// copy a request's headers along a redirect to another port or subdomain.
type authorizer struct {
	hub   *url.URL
	token string
}

func (a authorizer) RoundTrip(request *http.Request) (*http.Response, error) {
	if a.token == "" || !a.neverLeftHub(request) {
		return http.DefaultTransport.RoundTrip(request)
	}
	// The hub redirects to itself for small files and renamed models. It is told the token again only if it refuses.
	if redirected := request.Response != nil; redirected {
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil || !refused(response) {
			return response, err
		}
		_ = response.Body.Close()
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+a.token)
	return http.DefaultTransport.RoundTrip(request)
}

func (a authorizer) neverLeftHub(request *http.Request) bool {
	atHub := request.URL.Scheme == a.hub.Scheme && request.URL.Host == a.hub.Host
	return atHub && (request.Response == nil || a.neverLeftHub(request.Response.Request))
}

func refused(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
}
