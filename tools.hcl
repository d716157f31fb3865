# What the agent may reach. Try: skrun list, skrun test, skrun explain.

web_reader "web" { # the tool web-read_page
  description   = "Read our pricing, docs and status pages."
  allowed_hosts = ["www.example.com", "*.status.example.com", "https://docs.example.com/guide/"]
  timeout       = "3s"
  max_chars     = 2000
}

openapi "lights" { # the tools lights-<operationId>
  spec                = "specs/lights.json"
  server_url          = "https://lights.example.com/v1"
  payload_namespacing = true

  auth "bearer" {
    token = secret_env("LIGHTS_TOKEN")
  }

  operation "change_light_state" {
    description = "Change one light. Get its id from lights-get_all_lights."
    approval    = false # a light is harmless; true would ask a person each time

    # The spec names both of these "id". They keep that name on the wire.
    parameter "path" "id" { name = "lightId" }
    parameter "header" "id" { name = "sessionId" }

    parameter "body" "brightness" {
      maximum = 80

      required = false # if it is left out, the light keeps its brightness
    }
  }
}

profile "lookup" { # skrun serve --profile lookup
  tools = ["web-*", "lights-get_*"]
}
