version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - ginkgolinter
    - gocognit
    - gocritic
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unused-parameter
        - name: var-naming
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^http\.(Client|DefaultClient|Transport|DefaultTransport|Get|Head|Post|PostForm)$
          msg: every outbound request goes through runtime/egress
        - pattern: ^(net|tls)\.(Dial.*|Lookup.*|Resolver|DefaultResolver)$
          msg: only runtime/egress resolves and dials
        - pattern: ^(http2\.Transport|httputil\.(ReverseProxy|NewSingleHostReverseProxy)|openapi3\.(ReadFromHTTP|DefaultReadFromURI))$
          msg: every outbound request goes through runtime/egress
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The gate itself, the test twin of the network, and clients that tests point at their own servers.
      - path: ^(runtime/egress|fixtures|acceptance)/|_test\.go$
        linters: [forbidigo]
      - path: _test\.go$
        linters: [gocognit]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/skrun/skrun]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
