variable "stage" { default = "dev" }

environment "prod" { variables = { stag = "prod" } } # error: Did you mean "stage"?
environment "../up" {}                               # error: cannot name an environment
environment "qa" {}
environment "qa" {} # error: already declared

web_reader "web" {}
