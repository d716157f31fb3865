# No text fits the spec's pattern, so no call can be made up for a probe.
openapi "api" {
  spec       = "skipped.yaml"
  server_url = "https://api.example.com"
}
