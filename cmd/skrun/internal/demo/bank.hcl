known "payees" {
  lookup "bank-list_payees" { select = ".[].iban" }
}

budget "spending" { limit = "1000/d" }

web_reader "web" { allowed_hosts = ["shop.example.com"] }

openapi "bank" {
  spec       = "bank.yaml"
  server_url = "https://bank.example.com"

  operation "send_money" {
    parameter "body" "recipient" {
      known     = "payees"
      otherwise = "approval"
    }
    parameter "body" "amount" { budget = "spending" }
  }
}
