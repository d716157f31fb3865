package openapi

// DecodableOnly lets the corpus run treat kin-openapi's own reading of a spec as a Contract treats this package's.
var DecodableOnly = decodableOnly
