package dsl

import "reflect"

// Auth is an auth block. Which fields apply depends on Kind, and compiling checks that.
type Auth struct {
	Source
	Kind      string `label:"kind,repeats"`
	Hosts     []Host `hcl:"hosts"`
	Scheme    string `hcl:"scheme"`
	AllowHTTP bool   `hcl:"allow_http"`

	Token Secret `hcl:"token"`

	Username Value  `hcl:"username"`
	Password Secret `hcl:"password,blank"`

	Key  Secret `hcl:"key"`
	In   string `hcl:"in" choices:"header,query,cookie"`
	Name string `hcl:"name"`

	TokenURL     string   `hcl:"token_url"`
	ClientID     Value    `hcl:"client_id"`
	ClientSecret Secret   `hcl:"client_secret"`
	Scopes       []string `hcl:"scopes"`
	// PrivateKey, a PEM file or a secret, signs an assertion in ClientSecret's place.
	PrivateKey Secret `hcl:"private_key,path"`
	KeyID      string `hcl:"key_id"`
	// Parameters go with each token request.
	Parameters map[string]string `hcl:"parameters"`

	Audience string `hcl:"audience"`
	Grant    string `hcl:"grant" choices:"token_exchange,on_behalf_of"`
	// Issuer names the issuer whose callers' tokens may be exchanged. Empty means the policy's only one.
	Issuer string `hcl:"issuer"`
}

// Given lists the attributes that have a value, whether a file or a program gave it.
func (a *Auth) Given() (given []string) {
	fields := reflect.ValueOf(a).Elem()
	for _, f := range layoutOf(fields.Type()).attributes {
		if !fields.FieldByIndex(f.index).IsZero() {
			given = append(given, f.name)
		}
	}
	return given
}
