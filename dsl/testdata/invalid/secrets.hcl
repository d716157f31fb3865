openapi "api" {
  spec        = "spec.json"
  description = secret_env("A")                   # error: a secret can be used only in
  server_url  = "https://${secret_env("A")}.test" # error: Cannot include the given value
  parameter "query" "key" {
    value = [secret_env("A")] # error: a secret cannot be a parameter's value
  }
  auth "bearer" {
    token = "made-up-token" # error: does not belong in a reviewed file
  }
}
