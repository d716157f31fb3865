web_reder "web" { # error: Did you mean "web_reader"?
}

web_reader { # error: Write it as web_reader "NAME"
}

openapi "api" { # error: needs spec
  operation "a" {
    parameter "qeury" "id" { # error: Did you mean "query"?
    }
    parameter "body" "n" { maximum = null }
    parameter "body" "m" { maximum = "many" } # error: Invalid maximum
    parameter "body" "i" { maximum = 1 / 0 }  # error: Invalid maximum
  }
  parameter "query" "twice" {}
  parameter "query" "twice" { # error: already declared at
  }
}

profile "p" { # error: needs tools
}
